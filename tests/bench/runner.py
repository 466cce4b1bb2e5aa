"""Runs one workload under one peer, and refuses a run that went wrong."""
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Optional

from peers import Peer
from workloads import Workload

INPUTS = Path(__file__).resolve().parent / "inputs"
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LC_ALL": "C", "PERL_HASH_SEED": "0", "PYTHONHASHSEED": "0"}
TIME_LIMIT = 180


class Failure(Exception):
    pass


@dataclass
class Run:
    began: float
    ended: float
    mebibytes: float
    output: str
    log: str  # Puddle's; empty under other peers

    @property
    def seconds(self) -> float:
        return self.ended - self.began


@dataclass
class Score:
    seconds: float
    mebibytes: float


# By workload, then by peer. What failed or was not run is absent.
Scores = dict[str, dict[str, Score]]


class Runner:
    def __init__(self, programs: Path, rounds: int):
        self.programs = programs
        self.rounds = rounds
        self.failures: list[tuple[Peer, str]] = []

    def own_program(self, name: str, *argv: object) -> Workload:
        return Workload(name, [str(self.programs / str(argv[0])), *map(str, argv[1:])])

    def is_loaded(self, peer: Peer) -> bool:
        """Whether malloc really resolves to the peer: the loader only warns if a preload fails."""
        def judge(workload: Workload, _: Peer, run: Run) -> float:
            if not re.search(f"provider=.*{re.escape(peer.provider)}", run.output):
                raise Failure(f"malloc comes from {run.output.strip()}")
            return run.seconds
        probe = self.own_program("loading", "ending", "provider")
        return bool(self.compare([probe], [peer], judge, rounds=1)[probe.name])

    def compare(self, workloads: Iterable[Workload], peers: list[Peer],
                judge: Callable[[Workload, Peer, Run], float],
                rounds: Optional[int] = None) -> Scores:
        """Each peer's best over interleaved rounds. `judge` checks a run and gives its time."""
        scores: Scores = {}
        for workload in workloads:
            if sys.stderr.isatty():
                print(f"{workload.name}\033[K", end="\r", file=sys.stderr)
            row = scores[workload.name] = {}
            remaining = list(peers)
            for turn in range(rounds or self.rounds):
                # A run is quicker on pages that the one before has just freed, so the order turns.
                for peer in remaining[::-1 if turn % 2 else 1]:
                    try:
                        run = self.run(workload, peer)
                        score = Score(judge(workload, peer, run), run.mebibytes)
                    except (Failure, subprocess.TimeoutExpired) as failure:
                        self.failures.append((peer, f"{workload.name}: {failure}"))
                        remaining.remove(peer)
                        row.pop(peer.name, None)
                        continue
                    best = row.get(peer.name, score)
                    row[peer.name] = Score(min(best.seconds, score.seconds),
                                           min(best.mebibytes, score.mebibytes))
                    # Seconds of recording are steady enough in one round.
                    if peer.wrapper and run.seconds > 1:
                        remaining.remove(peer)
        return scores

    def run(self, workload: Workload, peer: Peer) -> Run:
        settings = {"LD_PRELOAD": peer.library, **peer.settings, **workload.settings}
        argv = [str(self.programs / "measure"), "measured",
                *(f"{name}={value}" for name, value in settings.items()),
                *peer.wrapper, *peer.launcher, *workload.argv]
        with tempfile.TemporaryDirectory(prefix="puddle-bench.") as name:
            folder = Path(name)
            shutil.copytree(INPUTS, folder, dirs_exist_ok=True)
            for file, text in workload.files.items():
                (folder / file).write_text(text)
            (folder / "redis-server").symlink_to("/usr/bin/redis-check-rdb")
            output = self._finish(argv, folder, workload)
            began, ended, kibibytes = map(float, (folder / "measured").read_text().split())
            log = "".join(path.read_text(errors="replace") for path in folder.glob("puddle.*.log"))
        if peer.is_puddle and not re.search(r"(?m)^summary: ", log):
            raise Failure("Puddle wrote no summary")
        return Run(began, ended, kibibytes / 1024, output, log)

    @staticmethod
    def _finish(argv: list[str], folder: Path, workload: Workload) -> str:
        with open(folder / "stdout", "w") as stdout, open(folder / "stderr", "w") as stderr:
            process = subprocess.Popen(argv, cwd=folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                                       stdout=stdout, stderr=stderr, start_new_session=True)
        try:
            replies = workload.client(folder) if workload.client else None
            status = process.wait(TIME_LIMIT)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        complaints = (folder / "stderr").read_text(errors="replace")
        if status != 0 or "cannot be preloaded" in complaints:
            raise Failure(f"status {status}: {complaints.strip()[:200]!r}")
        return (folder / "stdout").read_text(errors="replace") if replies is None else replies
