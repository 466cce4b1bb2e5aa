"""`puddle diff` ranks and gates by any measure."""
import json
import re
import subprocess

import pytest

from support import SOURCE, program
from support.command import record

pytestmark = pytest.mark.names

CHANGES = {"calls": (900, "churn"), "temporary": (900, "churn"), "peak": (900_000, "hoard"),
           "allocated": (990_000, "hoard")}


@pytest.fixture
def runs(work):
    record(work, program("rules/spender"), 100, output="lean")
    record(work, program("rules/spender"), 1000, output="fat")
    return work


def script_line(run):
    return dict(pair.split("=") for pair in run.stdout.splitlines()[-1].split()[1:])


@pytest.mark.parametrize("measure", CHANGES)
def test_a_regression_fails_and_an_improvement_is_shown(runs, measure):
    change, culprit = CHANGES[measure]
    worse = runs.puddle("diff", "--measure", measure, "--threshold", change - 1, "lean", "fat")
    assert worse.status == 1 and f"{measure} grew by {change:,}" in worse.stderr
    assert (script_line(worse)["change"], script_line(worse)["bytes"]) == (str(change), "0")
    assert re.search(r"Grew.*\n\n  \+.* from (\w+)", worse.stdout)[1] == culprit
    for flag in ["--threshold", "--site-threshold"]:
        assert runs.puddle("diff", "--measure", measure, flag, change, "lean", "fat").status == 0
        assert runs.puddle("diff", "--measure", measure, flag, 899, "lean", "fat").status == 1
    better = runs.puddle("diff", "--measure", measure, "--threshold", 0, "fat", "lean")
    assert better.status == 0
    assert re.search(r"Shrank.*\n  -.* from (\w+)", better.stdout)[1] == culprit


def test_the_first_lines_compare_every_total(runs):
    run = runs.puddle("diff", "--threshold", 0, "lean", "fat")
    assert run.status == 0
    assert re.search(r"^ +calls +102 +1,002 +\+900$", run.stdout, re.M)
    for measure in ["lost", "live", *CHANGES]:
        assert re.search(rf"^ +{measure} +\d", run.stdout, re.M)


def test_json_ranks_by_the_measure_and_gates_too(runs):
    run = runs.puddle("diff", "--format=json", "--measure=calls", "--threshold=1", "lean", "fat")
    document = json.loads(run.stdout)
    assert (run.status, document["growth_measure"]) == (1, "calls")
    assert (document["growth"][0]["blocks"], document["growth"][0]["bytes"]) == (900, 90_000)


def test_lost_bytes_are_gated_only_where_there_was_a_scan(work):
    record(work, program("leaks/shapes"), "plain", output="one")
    record(work, program("leaks/shapes"), "chain", output="three")
    record(work, program("leaks/shapes"), "chain", output="unscanned", flags=["--leaks=off"])
    run = work.puddle("diff", "--measure=lost", "--threshold=0", "one", "three")
    assert (run.status, script_line(run)["change"]) == (1, "300")
    run = work.puddle("diff", "--measure=lost", "--threshold=0", "one", "unscanned")
    assert run.status == 2 and "no leak scan" in run.stderr


@pytest.mark.native
@pytest.mark.parametrize("link_flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_two_builds_are_compared_after_the_first_is_gone(work, link_flag):
    source = (SOURCE / "tests/programs/rules/spender.c").read_text()
    for name, text, count in [("lean", source, 100), ("fat", "int spare(){}\n" + source, 1000)]:
        (work / "app.c").write_text(text)
        subprocess.run(["gcc", "-g", link_flag, "-I", SOURCE / "tests/programs", "app.c",
                        "-o", "app"], cwd=work.path, check=True)
        record(work, "./app", count, output=name)
    run = work.puddle("diff", "--measure=calls", "--site-threshold=900", "lean", "fat")
    assert (run.status, script_line(run)["grew"], script_line(run)["shrank"]) == (0, "1", "0")
    assert "+900 calls from churn" in run.stdout and "gave no names" not in run.stdout


@pytest.mark.parametrize("words", [
    "report --measure=peak lean", "report --format=json --limit=3 lean",
    "report --format=suppressions --by-mark lean", "diff --by-mark lean fat",
    "diff --format=folded --full-names lean fat"])
def test_a_flag_that_would_do_nothing_is_refused(runs, words):
    run = runs.puddle(*words.split())
    assert (run.status, run.stdout) == (2, "") and "has no effect" in run.stderr
