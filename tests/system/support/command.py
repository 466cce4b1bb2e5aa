"""Helpers for the tests of the puddle command."""
import contextlib
import re
import subprocess
import tempfile
import time
from pathlib import Path

from .log import Log
from .workspace import COMMAND, SOURCE, program

SOURCES = SOURCE / "tests" / "programs" / "command"


def build(work, *flags, source="inlined.c", compiler="gcc", output="app"):
    """Compiles one of the command's test programs in a way of the test's choosing."""
    subprocess.run([compiler, "-O2", "-fno-builtin", "-Wl,--build-id", *flags, SOURCES / source,
                    "-o", output],
                   cwd=work.path, check=True)
    return work / output


def record(work, *argv, output="out", flags=(), **how):
    """Runs a program to its end under `puddle run`."""
    return work.puddle("run", "--output", output, *flags, "--", *argv, **how)


def report(work, *arguments, **how):
    run = work.puddle("report", *arguments, **how)
    assert run.status == 0, run.stderr
    return Log(run.stdout)


def eventually(condition):
    """The first true value of `condition()`. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


class Terminal:
    """A screen of 100 by 30, in a tmux of its own."""

    def __init__(self, work, sockets):
        self.work = work
        self.sockets = sockets

    def tmux(self, *arguments):
        return self.work.run("tmux", "-L", "top", *arguments,
                             env={"TMUX_TMPDIR": self.sockets}).stdout

    def press(self, key):
        self.tmux("send-keys", key)

    def shows(self, pattern):
        return eventually(lambda: re.search(pattern, self.tmux("capture-pane", "-p")))


@contextlib.contextmanager
def top(work, pid):
    """Runs `puddle top`. Its exit status stays on the screen."""
    with tempfile.TemporaryDirectory() as sockets:
        terminal = Terminal(work, sockets)
        terminal.tmux("new-session", "-d", "-x", "100", "-y", "30",
                      f"{COMMAND} top -i 50ms {pid}; echo status=$?; read line")
        try:
            yield terminal
        finally:
            terminal.tmux("kill-server")


def state(pid):
    """The letter that ps shows, or "" if the process is gone."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return ""


class Server:
    """tests/programs/command/server.c, running under `puddle run`."""

    def __init__(self, process):
        self.process = process
        self.pid = self.tell("grow 0")

    def tell(self, line):
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()
        return int(self.process.stdout.readline())


@contextlib.contextmanager
def server(work, *flags):
    with work.start(COMMAND, "run", "--output", "out", *flags, program("command/server")) as run:
        yield Server(run)
