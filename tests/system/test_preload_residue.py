"""Puddle leaves no copy of a block's address behind, where it would hide a leak."""
import pytest

from support import program


@pytest.mark.parametrize("options", ["", "guard=all", "fill=off:walls=off", "quarantine=0"])
def test_no_call_leaves_an_address_on_the_stack_or_in_a_register(work, options):
    run = work.preload(program("leaks/residue"), options=options)
    assert (run.status, sorted(set(run.stdout.splitlines()))) == (0, [])
    assert run.log.summary["errors"] == 0


@pytest.mark.parametrize("jobs", [1, 50])
def test_the_last_leak_of_each_idle_thread_is_found(work, jobs):
    run = work.preload(program("leaks/idle_stacks"), "idle_threads", jobs)
    assert run.log.summary["lost"] == (20 * jobs * 100, 20 * jobs)


def test_the_leaks_of_finished_fibres_are_found(work):
    run = work.preload(program("leaks/idle_stacks"), "finished_fibres", 1)
    assert run.log.summary["lost"] == (100 * 100, 100)
