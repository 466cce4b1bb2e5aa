"""Passing a limit of `budget` is a finding, shown with the sites that spent it."""
import json
import re

import pytest

from support import program
from support.command import record, report

SPENDER = program("rules/spender")
# What `spender 1000` spends, and where most of that goes.
SPENT = {"calls": (1002, "churn"), "peak": (1_000_000, "hoard"), "allocated": (1_100_001, "hoard")}


def first_spender(text):
    return re.search(r"Over budget: .*\n +[\d,. KMiB]+ +\d+% +(\w+)", text)[1]


@pytest.mark.parametrize("measure", SPENT)
def test_a_limit_may_be_reached_but_not_passed(work, measure):
    spent, culprit = SPENT[measure]
    within = work.preload(SPENDER, 1000, options=f"budget={measure}/{spent}:exitcode=23")
    assert within.status == 0 and "over_budget" not in within.log.summary
    over = work.preload(SPENDER, 1000, options=f"budget={measure}/{spent - 1}:exitcode=23")
    assert (over.status, over.log.summary["over_budget"]) == (23, 1)
    assert f"Over budget: {measure} is {spent:,}" in over.log
    assert first_spender(over.log.text) == culprit


def test_a_descendant_that_overspends_fails_the_run(work):
    script = f"{SPENDER} 1; {SPENDER} %d; true"
    for count, status in [(10, 0), (5000, 23)]:
        run = work.preload("sh", "-c", script % count, options="budget=temporary/4K:exitcode=23")
        assert run.status == status


@pytest.mark.names
def test_the_screen_the_report_and_json_agree(work):
    run = record(work, "sh", "-c", f"{SPENDER} 1; {SPENDER} 5000; true",
                 flags=["--budget", "peak/1M+calls/4K+live/1G", "--exitcode", "23"])
    assert run.status == 23 and "over budget for peak and calls" in run.stderr
    assert first_spender(run.stderr) == first_spender(report(work, "out").text) == "hoard"
    document = json.loads(report(work, "--format", "json", "out").text)
    assert document["outcome"] == "findings"
    assert [(row["program"], row["measure"], row["limit"], row["spent"])
            for row in document["over_budget"]] == [("spender", "peak", 1 << 20, 5_000_000),
                                                    ("spender", "calls", 4096, 5002)]


def test_fast_mode_checks_totals_and_never_passes_what_it_cannot_count(work):
    def run(budget):
        return work.preload(SPENDER, 1000, options=f"mode=fast:budget={budget}:exitcode=23")
    assert run("calls/1002+peak/2M").status == 0
    assert run("calls/1001").status == run("peak/900K").status == 23
    unchecked = run("temporary/1G")
    assert unchecked.status == 23 and "could not be checked" in unchecked.stderr


def test_an_unchecked_budget_is_not_blamed_on_another_process(work):
    log = work.preload(SPENDER, 10, options="mode=fast:budget=temporary/1G").log
    assert "; no verdict, since its budget for temporary could not be checked" in log
    assert "other process" not in log


@pytest.mark.names
@pytest.mark.parametrize("budget", ["on", "peak", "peak/", "peak/1.5M", "lost/1K", "size/1",
                                    "peak/1++calls/1", "peak/-1"])
def test_a_bad_budget_is_refused(work, budget):
    run = record(work, "true", flags=["--budget", budget])
    assert run.status == 125 and "peak/100M" in run.stderr
