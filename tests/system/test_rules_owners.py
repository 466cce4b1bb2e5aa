"""A rule hides what its blocks own, and gives one verdict wherever it is applied."""
import pytest

from support import program
from support.command import record, report

NONE = (0, 0)
KINDS = ["lost", "indirect", "possible"]


def figures(log):
    return [log.summaries[-1][kind] for kind in KINDS]


@pytest.mark.names
@pytest.mark.parametrize("case, rule, left", [
    ("pair", "leak:make_parent", [NONE, NONE, NONE]),
    ("pair", "leak:make_parent limit=1", [NONE, NONE, NONE]),
    ("pair", "leak:make_leaf", [(16, 1), (200, 1), NONE]),
    ("shared_site", "leak:make_parent", [(32, 1), (200, 1), NONE]),
    ("shared_site", "leak:make_child limit=1\nleak:make_parent", [(32, 1), NONE, NONE]),
    ("cycle", "leak:make_parent", [NONE, NONE, NONE]),
    ("cycle", "leak:make_child", [NONE, NONE, NONE]),
    ("cycle", "{\nx\nMemcheck:Leak\nmatch-leak-kinds: definite\n...\nfun:make_other\n}",
     [NONE, NONE, NONE]),
    ("cycle", "leak:make_leaf", [(16, 1), (232, 2), NONE]),
    ("cycle_and_chain", "leak:make_child", [(16, 1), (1000, 1), NONE]),
    ("doubly_linked", "leak:make_leaf", [NONE, NONE, NONE]),
    ("possible", "leak:make_child", [NONE, NONE, NONE]),
    ("possible", "leak:make_leaf", [NONE, NONE, (200, 1)]),
    ("lost_holds_possible", "leak:make_parent", [NONE, NONE, NONE]),
])
def test_the_preload_run_and_report_agree(work, case, rule, left):
    (work / "rules").write_text(rule)
    app = program("rules/owners")
    assert figures(work.preload(app, case, options="suppressions=rules").log) == left
    gated = record(work, app, case, output="with",
                   flags=["--suppressions", "rules", "--exitcode", "23"])
    assert gated.status == (0 if left[0] == NONE else 23)
    assert figures(report(work, "with")) == left
    record(work, app, case)
    later = report(work, "--suppressions", "rules", "out")
    assert figures(later) == left
    assert later.summary["hidden"] == report(work, "with").summary["hidden"]


@pytest.mark.names
def test_a_merged_snapshot_keeps_its_owners(work):
    (work / "rules").write_text("leak:make_parent")
    record(work, program("rules/owners"), "two_processes")
    report(work, "--format", "snapshot", "--output", "merged", "out")
    assert figures(report(work, "merged")) == [(32, 2), (2400, 4), NONE]
    assert figures(report(work, "--suppressions", "rules", "merged")) == [NONE, NONE, NONE]


@pytest.mark.names
def test_the_filter_keeps_my_blocks_under_anothers_owner(work):
    record(work, program("rules/owners"), "pair")
    assert figures(report(work, "--only", "make_child", "out")) == [NONE, (200, 1), NONE]


@pytest.mark.names
def test_only_an_owner_or_a_cycles_member_gets_a_rule_for_lost_blocks(work):
    record(work, program("rules/owners"), "cycle")
    rules = report(work, "--format", "suppressions", "out").text.split("}")[:-1]
    assert len(rules) == 4
    assert ["fun:make_leaf" in rule for rule in rules if "kinds: indirect" in rule] == [True]
