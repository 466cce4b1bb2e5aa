"""What the checks cost, in instructions and in memory."""
import json
import os
import re

import pytest

from support import LIBRARY, Workspace, program

COSTS = program("calls/costs")


def instructions(work, options):
    run = work.preload("valgrind", "--tool=callgrind", "--toggle-collect=counted_calls",
                       "--soname-synonyms=somalloc=nouserintercepts", COSTS, "counted_calls",
                       options=f"programs=costs:{options}")
    assert run.log.summary["allocations"] >= 20000
    return int(re.search(r"Collected : (\d+)", run.stderr)[1])


@pytest.fixture(scope="module")
def usual_cost(tmp_path_factory):
    return instructions(Workspace(tmp_path_factory.mktemp("usual")), "")


@pytest.mark.native
@pytest.mark.parametrize("options", ["walls=off", "fill=off", "quarantine=0"])
def test_checking_less_costs_less(work, usual_cost, options):
    assert instructions(work, options) < usual_cost


@pytest.mark.native
@pytest.mark.parametrize("options", ["guard=size/5000", "guard=sample/1000000",
                                     "snapshot_growth=1G", "snapshot_interval=1h"])
def test_a_trigger_costs_little_for_the_calls_that_it_does_not_choose(work, usual_cost, options):
    assert instructions(work, options) < 1.1 * usual_cost


@pytest.mark.native
@pytest.mark.skipif(os.sysconf("SC_PAGESIZE") > 4096, reason="the blocks are too few pages long")
def test_fills_leave_the_untouched_pages_of_a_big_block_alone(work):
    assert int(work.preload(COSTS, "barely_touched").stdout) <= 30


@pytest.mark.native
def test_pages_in_swap_are_no_write_after_free(work):
    """strace makes mincore call four written pages absent, as it does those in swap."""
    injection = "inject=mincore:poke_exit=@arg3=01010000000001:when=1"
    if work.run("strace", "-o", "control", "-e", injection, "true").status != 0:
        pytest.skip("this strace cannot change a call's results")
    run = work.run("strace", "-o", "calls", "-e", "trace=mincore", "-e", injection,
                   "-E", f"LD_PRELOAD={LIBRARY}", COSTS, "written_and_freed")
    assert "INJECTED" in (work / "calls").read_text()
    assert run.log.summary["errors"] == 0


@pytest.mark.names
def test_idle_threads_hold_little_in_quarantine(work):
    work.puddle("run", "--output", "run", "--", COSTS, "idle_threads")
    report = json.loads(work.puddle("report", "--format", "json", "run").stdout)
    parts = {part["name"]: part["bytes"] for part in report["memory"]}
    assert 16 << 20 <= parts["quarantine"] <= 24 << 20
