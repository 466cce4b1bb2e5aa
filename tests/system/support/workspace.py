"""Starts programs in a scratch folder, with a plain environment and a time limit."""
import contextlib
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from .log import Log

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("PUDDLE_BUILD", SOURCE / "build")).resolve()
LIBRARY = BUILD / "libpuddle.so"
COMMAND = BUILD / "puddle"
EMULATOR = os.environ.get("PUDDLE_EMULATOR", "").split()

TIME_LIMIT = 120
NOT_PERMITTED = 77  # the status of a case that this machine or its glibc rules out
PLAIN_ENVIRONMENT = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "LC_ALL": "C", "TZ": "UTC"}


def program(name):
    """The built form of tests/programs/AREA/NAME.c, given as "AREA/NAME"."""
    return BUILD / "tests" / "programs" / name


@dataclass
class Run:
    pid: int
    status: int  # minus the signal's number, if one ended it
    stdout: str
    stderr: str
    logs: list  # the *.log files that this run wrote anywhere in the workspace

    @property
    def log(self):
        """The run's one log. A run that Puddle never saw fails here, and cannot pass as clean."""
        assert len(self.logs) == 1, f"logs: {self.logs}, status: {self.status}\n{self.stderr}"
        return Log.read(self.logs[0])


class Workspace:
    def __init__(self, path):
        self.path = path

    def __truediv__(self, name):
        return self.path / name

    def run(self, *argv, stdin="", timeout=TIME_LIMIT, **how):
        """Runs a program to its end, without Puddle. `how` is as for start()."""
        before = self._logs()
        with self.start(*argv, **how) as process:
            stdout, stderr = process.communicate(stdin, timeout)
        written = [log for log, stamp in self._logs().items() if before.get(log) != stamp]
        return Run(process.pid, process.returncode, stdout, stderr, sorted(written))

    def preload(self, *argv, options="", library=LIBRARY, env=None, **how):
        """Runs a program to its end under the bare preload."""
        run = self.run(*argv, env={**self.preload_env(options, library), **(env or {})}, **how)
        if run.status == NOT_PERMITTED:
            self.skip_unless_permitted(*argv, env=env, **how)
            pytest.fail(f"it is permitted, but not under Puddle\n{run.stderr}")
        return run

    def skip_unless_permitted(self, *argv, **how):
        """Only a run without Puddle may decide a skip, or a fault of Puddle's could hide as one."""
        if self.run(*argv, **how).status == NOT_PERMITTED:
            pytest.skip("this machine does not permit it")

    def puddle(self, *arguments, **how):
        """Runs the puddle command to its end."""
        if not COMMAND.exists():
            pytest.skip("the puddle command is not built")
        return self.run(COMMAND, *arguments, **how)

    @staticmethod
    def preload_env(options="", library=LIBRARY):
        return {"LD_PRELOAD": str(library), **({"PUDDLE_OPTIONS": options} if options else {})}

    @contextlib.contextmanager
    def start(self, *argv, env=None, **popen):
        """Yields a Popen with text pipes, and kills its process group when the block is left.

        `env` adds to the plain environment, and `popen` overrides Popen's other arguments.
        """
        argv = [str(word) for word in argv]
        env = {name: str(value) for name, value in (env or {}).items()}
        if EMULATOR and BUILD in Path(argv[0]).parents:
            # The guest's library must not be offered to the emulator's own loader.
            preload = ["-E", "LD_PRELOAD=" + env.pop("LD_PRELOAD")] if "LD_PRELOAD" in env else []
            argv = EMULATOR + preload + argv
        settings = {"cwd": self.path, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE,
                    "stderr": subprocess.PIPE, "encoding": "utf-8", "errors": "surrogateescape",
                    "start_new_session": True, **popen}
        env = {**PLAIN_ENVIRONMENT, "HOME": str(self.path), **env}
        with subprocess.Popen(argv, env=env, **settings) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def _logs(self):
        return {log: log.stat().st_mtime_ns for log in self.path.rglob("*.log") if log.is_file()}
