"""Threads that still run at the end, threads that come and go, and stacks with little room."""
import shutil

import pytest

from support import EMULATOR, LIBRARY
from support.host import as_without_puddle, assert_loses, both_modes, host, preload, real_kernel

LEAK = (40, 1)

# Bytes of the caller's stack that an allocation may use, and one that logs an error. See
# docs/footprint.md.
ALLOCATION_BUDGET = 3072
ERROR_BUDGET = 3072


@pytest.mark.parametrize("case", [
    "parked", "blocking_every_signal", "waiting_for_every_signal", "holding_in_a_register",
    "inside_malloc", "coming_and_going", "in_calls_that_do_not_restart",
    "first_allocating_inside_libc"])
def test_threads_are_stopped_and_scanned(work, case):
    run = preload(work, "threads", case)
    assert (run.status, run.stdout, run.stderr) == (0, "", "")
    assert_loses(run.log.summary, LEAK)


def test_a_scan_that_missed_threads_says_so(work):
    run = preload(work, "threads", "deaf_to_signals")
    assert (run.status, run.log.summary["scan"]) == (0, "partial")
    assert "2 threads" in run.log
    assert run.log.summary["lost"] == LEAK


@pytest.mark.native
def test_the_scan_works_under_a_tracer_and_uses_none(work):
    assert shutil.which("strace")
    run = work.run("strace", "-f", "-o", "calls", "-e", "trace=ptrace,exit_group", "-E",
                   f"LD_PRELOAD={LIBRARY}", host("threads"), "blocking_every_signal")
    assert_loses(run.log.summary, LEAK)
    calls = (work / "calls").read_text()
    assert "exit_group(0" in calls and "ptrace" not in calls


def test_libc_keeps_the_use_of_its_own_signals(work):
    run = preload(work, "threads", "cancel_and_setuid_after_a_scan",
                  options="snapshot_signal=USR2:snapshot_scan=on")
    assert run.status == 0 and list(work.path.glob("*.snapshot"))
    assert_loses(run.log.summary, LEAK)


@real_kernel
@pytest.mark.parametrize("options", ["", "snapshot_interval=1s:snapshot_signal=USR2"])
def test_there_is_no_helper_thread(work, options):
    assert preload(work, "threads", "alone", options=options).stdout == "Threads:\t1\n"


@real_kernel
@both_modes
def test_short_threads_leave_nothing_behind(work, mode):
    run = preload(work, "threads", "short_lived", 100000, options=f"mode={mode}")
    resident_kib, mappings = map(int, run.stdout.split())
    assert resident_kib < 1024 and mappings < 4
    assert run.log.summary["frees"] >= 120000


@both_modes
def test_totals_are_exact_when_threads_free_for_each_other(work, mode):
    def totals(turns):
        summary = preload(work, "threads", "freeing_for_each_other", turns,
                          options=f"mode={mode}").log.summary
        return [summary[key] for key in ("allocations", "frees", "allocated")]
    turns = 2000 if EMULATOR else 50000
    growth = [more - less for more, less in zip(totals(turns), totals(0))]
    assert growth == [32 * turns, 32 * turns, 32 * turns * 32]


SMALL_STACKS = ["on_a_thread", "on_a_fibre", "on_a_fibre_with_a_false_caller",
                "on_an_alternate_stack"]


@both_modes
@pytest.mark.parametrize("place", SMALL_STACKS)
def test_allocating_on_a_small_stack(work, place, mode):
    run = as_without_puddle(work, "small_stacks", place, "allocate", options=f"mode={mode}")
    assert (run.status, run.log.summary["errors"]) == (0, 0)


@pytest.mark.parametrize("ending", ["misbehave", "misbehave_and_exit"])
@pytest.mark.parametrize("place", SMALL_STACKS)
def test_reporting_from_a_small_stack(work, place, ending):
    run = preload(work, "small_stacks", place, ending)
    assert run.status == 0
    assert run.log.error.stack("allocated").functions[0] == "free_twice"
    assert_loses(run.log.summary, LEAK, errors=1)


@pytest.mark.parametrize("options", ["", "mode=fast", "depth=128", "guard=all", "output=."])
@pytest.mark.parametrize("task, budget", [("allocate", ALLOCATION_BUDGET),
                                          ("misbehave", ERROR_BUDGET)])
def test_the_stack_budget(work, task, budget, options):
    assert 0 < int(preload(work, "small_stacks", "measure", task, options=options).stdout) <= budget
