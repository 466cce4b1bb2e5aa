"""mode=watch, judged by what the default mode measures exactly."""
import json
import signal
from collections import Counter

import pytest

from support import program
from support.command import record

pytestmark = [pytest.mark.native, pytest.mark.names]

WRAPPED = program("command/wrapped")
WATCH = ["--mode", "watch"]


def measure(work, *flags, rounds=200000):
    record(work, WRAPPED, "heap", rounds, flags=flags)
    return json.loads(work.puddle("report", "--format", "json", "out").stdout)


def test_totals_are_exact_and_stacks_are_estimated(work):
    exact, watched = measure(work), measure(work, *WATCH, "--stack-sample", "8K")
    for figure in ["allocations", "allocated", "live_bytes", "live_blocks", "lost_bytes",
                   "indirect_bytes", "reachable_bytes"]:
        truth = {site["id"]: site[figure] for site in exact["sites"]}
        guess = Counter()
        for site in watched["sites"]:
            guess[site["id"]] += site[figure]
        assert guess.total() == sum(truth.values()) != 0, figure
        for site, value in truth.items():
            if value > guess.total() / 20:
                # Counts assume the sample's mean size, which understates a mix of sizes.
                tolerance = 0.3 if figure in ["allocations", "live_blocks"] else 0.15
                assert guess[site] == pytest.approx(value, rel=tolerance), figure


def test_only_a_caller_with_few_blocks_is_exact(work):
    sites = [site for site in measure(work, *WATCH)["sites"] if site["live_blocks"]]
    assert [site["live_bytes"] for site in sites if not site["is_estimate"]] == [77]


@pytest.mark.parametrize("form", ["text", "folded", "massif", "sarif", "valgrind-xml"])
def test_estimates_are_marked(work, form):
    for flags in [WATCH, []]:
        record(work, WRAPPED, "heap", 20000, flags=flags)
        text = work.puddle("report", "--format", form, "out").stdout
        assert ("stacks estimated" in text or "estimate]" in text or "(an estimate)" in text
                or "figures estimated" in text) == bool(flags)


@pytest.mark.parametrize("rule, status", [
    ("leak:xmalloc", 0), ("leak:drop_pair", 23),
    ("{\nx\nMemcheck:Leak\nfun:malloc\nfun:xmalloc*\nfun:drop_pair\n}", 23)])
def test_a_rule_hides_estimates_only_by_their_caller(work, rule, status):
    (work / "rules").write_text(rule + "\n")
    options = "exitcode=23:suppressions=rules"
    assert work.preload(WRAPPED, "heap", 20000, options=options).status == 0
    assert work.preload(WRAPPED, "heap", 20000, options=options + ":mode=watch").status == status


def test_bad_frees_are_refused_and_the_verdict_says_what_was_off(work):
    run = work.preload(WRAPPED, "errors", options="mode=watch")
    assert run.status == 0 and "already free" in run.log.error
    assert "checks no walls" in run.log and run.log.summary["mode"] == "watch"


def test_a_guarded_site_is_told_from_its_callers_other_blocks(work):
    record(work, WRAPPED, "overrun")
    sites = json.loads(work.puddle("report", "--format", "json", "out").stdout)["sites"]
    site, = [site["id"] for site in sites if site["allocations"] == 100]
    run = work.preload(WRAPPED, "overrun", options=f"mode=watch:guard=site/{site}")
    assert run.status == -signal.SIGSEGV and site in run.log


def test_short_clean_children_do_not_fill_the_log(work):
    run = work.preload("sh", "-c", "/bin/true; /bin/true; :", options="mode=watch")
    assert len(run.log.summaries) == 1
