"""Runs stock programs as an ordinary user: alone, under Puddle in every way, and under Valgrind."""
import codecs
import contextlib
import hashlib
import os
import re
import shlex
import shutil
import signal
import socket
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from .log import Log
from .software import MODES
from .valgrind import SAME_ENVIRONMENT, VALGRIND, valgrind_figures
from .workspace import COMMAND, LIBRARY, PLAIN_ENVIRONMENT, SOURCE, Workspace

INPUTS = SOURCE / "tests/system/inputs"
NOBODY = 65534
TIME_LIMIT = 600

# Without this variable the plain run has CPython's pools, and Puddle must switch them off itself.
ENVIRONMENT = {name: value for name, value in SAME_ENVIRONMENT.items() if name != "PYTHONMALLOC"}

# What an indented line of jobs.txt may say. Text after a colon is the detail, or the reason.
NOTES = {
    "quick": "it is in the sample that scripts/test runs",
    "as root": "it starts as root if the sweep does",
    "status": "the status that it ends with alone, if not 0",
    "client": "it serves on ./socket until SIGINT, and is sent this",
    "output varies": "two plain runs print different things, so only files and status count",
    "unmeasured": "Puddle gives no leak verdict",
    "out of reach": "some of its processes cannot deliver their reports",
    "no valgrind": "Valgrind cannot run it",
    "losses differ": "Puddle and Valgrind disagree on the bytes that are lost",
    "errors": "Puddle finds errors in it",
}


@dataclass
class Job:
    command: str
    notes: dict = field(default_factory=dict)


def jobs():
    found = []
    for line in (INPUTS / "sweep/jobs.txt").read_text().splitlines():
        if line.startswith(" "):
            note, _, detail = line.strip().partition(": ")
            assert note in NOTES, line
            found[-1].notes[note] = detail
        elif line and not line.startswith("#"):
            found.append(Job(line))
    return found


def job_name(job):
    return job.command.split()[0]


@dataclass
class Behaviour:
    status: int
    stdout: str
    stderr: str
    files: dict
    pid: int = field(compare=False)


class Stage:
    """A folder that an ordinary user can reach, with copies of the library and the command."""

    def __init__(self, path):
        self.path = path
        self.folder = path / "work"
        self.records = path / "records"
        path.chmod(0o755)
        self.library = shutil.copy(LIBRARY, path)
        self.command = shutil.copy(COMMAND, path)

    def run(self, argv, env=None, notes=(), timeout=TIME_LIMIT):
        """Runs a command in a fresh copy of the inputs, always at the same path."""
        user = NOBODY if os.geteuid() == 0 and "as root" not in notes else None
        self._reset(user)
        how = {"user": user, "group": user, "extra_groups": []} if user else {}
        # No program is to find the machine's own message bus.
        env = {**ENVIRONMENT, "PWD": self.folder, "TMPDIR": self.path / "tmp",
               "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={self.path}/none", **(env or {})}
        with Workspace(self.folder).start(*argv, env=env, **how) as process:
            if "client" in notes:
                stdout, stderr = self._ask(process, notes["client"]), ""
                process.send_signal(signal.SIGINT)
                process.communicate(timeout=timeout)
            else:
                stdout, stderr = process.communicate((self.folder / "a.txt").read_text(), timeout)
        if "unmeasured" in notes:
            stderr = re.sub(r"(?m)^puddle: .*\n", "", stderr)
        if "output varies" in notes:
            stdout = stderr = ""
        files = {str(path.relative_to(self.folder)): hashlib.md5(path.read_bytes()).hexdigest()
                 for path in self.folder.rglob("*") if path.is_file()}
        return Behaviour(process.returncode, stdout, stderr, files, process.pid)

    def preload(self, argv, mode, **how):
        """Returns the behaviour and the log."""
        log = self.records / "puddle.log"
        env = Workspace.preload_env(self._options(mode), self.library)
        behaviour = self.run(argv, {**env, "LD_LIBRARY_PATH": "/usr/lib/debug"}, **how)
        return behaviour, Log.read(log) if log.exists() else Log("")

    def supervise(self, argv, **how):
        return self.run([self.command, "run", "--quiet", "--log", self.records / "puddle.log", "--",
                         *argv], **how)

    def valgrind_loss(self, argv, log, follows_exec=True, **how):
        """The bytes that the first process loses, directly or not; None if it could not finish.

        The runtimes that Puddle's `log` says it switched to malloc are switched for Valgrind too.
        """
        switches = dict(re.findall(r"switched to malloc, as with (\w+)=([\w-]+)", log.text))
        run = self.run([*VALGRIND, "--vgdb=no",
                        f"--trace-children={'yes' if follows_exec else 'no'}",
                        f"--log-file={self.records}/%p.valgrind", *argv],
                       {"PUDDLE_RUN": "-", "PUDDLE_OPTIONS": self._options("debug"), **switches},
                       **how)
        report = (self.records / f"{run.pid}.valgrind").read_text(errors="replace")
        is_whole = "HEAP SUMMARY" in report and "Process terminating with default" not in report
        return loss(valgrind_figures(report)) if is_whole else None

    def _options(self, mode):
        return f"mode={mode}:log={self.records}/puddle.log"

    def _reset(self, user):
        for folder in self.folder, self.records, self.path / "tmp":
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            folder.chmod(0o777)
        for source in "stock", "sweep/files":
            shutil.copytree(INPUTS / source, self.folder, symlinks=True, dirs_exist_ok=True)
        self.folder.chmod(0o777)
        for path in [self.folder, *self.folder.rglob("*")] if user else []:
            os.chown(path, user, user, follow_symlinks=False)

    def _ask(self, server, request):
        with socket.socket(socket.AF_UNIX) as client:
            while client.connect_ex(str(self.folder / "socket")) != 0:
                assert server.poll() is None, server.communicate()
                time.sleep(0.02)
            client.settimeout(TIME_LIMIT)
            client.sendall(codecs.decode(request, "unicode_escape").encode("latin-1"))
            answer = client.recv(1 << 16)
            client.shutdown(socket.SHUT_WR)
            answer += client.makefile("rb").read()
        assert answer
        return re.sub(r"(?m)^Date: .*", "", answer.decode("latin-1"))


@contextlib.contextmanager
def staged():
    with tempfile.TemporaryDirectory(prefix="sweep") as path:
        yield Stage(Path(path))


def loss(figures):
    """Which block of a cycle counts as lost is arbitrary, so both kinds are added up."""
    return figures["lost"][0] + figures["indirect"][0]


def last_summary(log, pid):
    """That of the program which the process was running at its end, or None."""
    return next((each for each in reversed(log.summaries) if each["pid"] == pid), None)


def check_job(job):
    argv, notes = shlex.split(job.command), job.notes
    if not shutil.which(argv[0], path=PLAIN_ENVIRONMENT["PATH"]):
        pytest.skip(f"{argv[0]} is not installed")
    with staged() as stage:
        plain = stage.run(argv, notes=notes)
        if plain.status != int(notes.get("status", 0)):
            pytest.skip(f"alone it ends with {plain.status}: {plain.stderr[-300:]}")
        assert stage.supervise(argv, notes=notes) == plain
        logs, summaries = {}, {}
        for mode in MODES:
            behaviour, log = stage.preload(argv, mode, notes=notes)
            assert behaviour == plain, mode
            assert "errors" in notes or log.errors == [], mode
            logs[mode] = log
            summaries[mode] = last_summary(log, behaviour.pid)
        summary = summaries["debug"]
        is_measured = summary is not None and summary["lost"] != "unmeasured"
        assert is_measured == ("unmeasured" not in notes)
        if is_measured and not {"no valgrind", "losses differ"} & set(notes):
            # Watch mode leaves pools alone, and has no walls to keep a pointer off the next block.
            assert loss(summaries["watch"]) <= loss(summary)
            if stage.run([*VALGRIND, "--vgdb=no", "true"]).status != 0:
                pytest.skip("it behaves as it does alone, but Valgrind cannot run on this glibc")
            assert loss(summary) == stage.valgrind_loss(argv, logs["debug"], notes=notes)
