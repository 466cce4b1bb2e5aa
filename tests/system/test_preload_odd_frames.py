"""Stacks are whole through frames whose unwind tables are unusual, or lie in unusual places."""
import pytest

from support import program


def assert_whole_stacks(work, *words):
    run = work.preload(program("unwind/odd_frames"), *words)
    assert (run.status, run.log.summary["lost"]) == (0, (200, 5))
    for stack, caller in zip(run.log.stacks[:2], ["second_caller", "first_caller"]):
        assert caller in stack.functions and stack.functions[-1] == "main"


@pytest.mark.parametrize("case", ["base_register", "compiled_at_run_time"])
def test_in_the_program(work, case):
    assert_whole_stacks(work, case)


@pytest.mark.parametrize("plugin", ["plain", "no_index", "debug_frame"])
def test_in_a_plugin(work, plugin):
    assert_whole_stacks(work, "in_a_plugin", program(f"unwind/{plugin}_plugin.so"))
