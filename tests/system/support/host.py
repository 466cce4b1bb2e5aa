"""Helpers for the tests that run the programs of tests/programs/host."""
import contextlib

import pytest

from .log import Log
from .workspace import EMULATOR, TIME_LIMIT, program

NONE = (0, 0)

both_modes = pytest.mark.parametrize("mode", ["debug", "fast"])
real_kernel = pytest.mark.skipif(bool(EMULATOR), reason="an emulator stands in for the kernel")


def host(name):
    return program("host/" + name)


def preload(work, name, *words, **how):
    """Runs a host program under Puddle, and skips the test if this machine forbids its case."""
    return work.preload(host(name), *words, **how)


def as_without_puddle(work, name, *words, options="", **how):
    """The same, for a program whose output and status must be what they are under glibc."""
    run = preload(work, name, *words, options=options, **how)
    plain = work.run(host(name), *words, **how)
    assert (run.status, run.stdout, run.stderr) == (plain.status, plain.stdout, plain.stderr)
    return run


def assert_loses(summary, lost, errors=0):
    """The scan was whole, and found this and nothing else."""
    found = [summary.get(key) for key in ("lost", "indirect", "possible", "errors", "scan")]
    assert found == [lost, NONE, NONE, errors, None]


class Running:
    """A host program that has said "ready"."""

    def __init__(self, work, process):
        self.work = work
        self.process = process
        assert process.stdout.readline() == "ready\n"

    def tell(self, letter):
        self.process.stdin.write(letter)
        self.process.stdin.flush()
        return self.process.stdout.readline().strip()

    def finish(self):
        """Closes its input, and returns its status and its log."""
        self.process.communicate(timeout=TIME_LIMIT)
        log, = self.work.path.glob("*.log")
        return self.process.returncode, Log.read(log)


@contextlib.contextmanager
def running(work, name, *words, options=""):
    with work.start(host(name), *words, env=work.preload_env(options)) as process:
        yield Running(work, process)
