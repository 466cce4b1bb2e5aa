"""Runs real software without Puddle and in each mode, and compares."""
import re

from .log import Log
from .workspace import SOURCE, Workspace

INPUTS = SOURCE / "tests/system/inputs/software"
MODES = re.search(r'CHOICE\(mode, "([a-z|]+)"',
                  (SOURCE / "src/options/table.c").read_text())[1].split("|")
TOOLCHAIN = "cc gcc c++ cc1 cc1plus lto1 lto-wrapper collect2 as ld ar".split()


def assert_unharmed(work, scenario, leaky=(), is_known=lambda error: False):
    """`scenario(work, env)` runs the software and returns all that should never differ.

    Only the programs in `leaky` may lose blocks, and only known errors may be found. Valgrind must
    have confirmed both.
    """
    def run_in(name, env):
        (work / name).mkdir()
        return scenario(Workspace(work / name), env)

    def may_leak(name):
        # A toolchain's programs may have their target's name in front.
        return any(f"-{name}".endswith(f"-{each}") for each in leaky)

    expected = run_in("plain", {})
    for mode in MODES:
        log = work / f"{mode}.log"
        assert run_in(mode, work.preload_env(f"mode={mode}:log={log}")) == expected
        summaries = Log.read(log).summaries
        assert [error for error in Log.read(log).errors if not is_known(error)] == []
        assert any(summary["allocations"] not in (0, "unmeasured") for summary in summaries)
        assert [summary for summary in summaries if not may_leak(summary["program"])
                and summary["lost"] not in ((0, 0), "unmeasured")] == []


def command(*argv, timeout=900):
    """The scenario of one command, which must succeed."""
    def scenario(work, env):
        run = work.run(*argv, env=env, timeout=timeout)
        assert run.status == 0, run.stdout + run.stderr
        return run.stdout, run.stderr
    return scenario
