"""Rules pass between Puddle and Valgrind, and from one build to the next."""
import re
import subprocess

import pytest

from support import SOURCE, program
from support.command import record, report
from support.valgrind import valgrind_figures

pytestmark = [pytest.mark.native, pytest.mark.names]

SOURCES = SOURCE / "tests" / "programs" / "rules"
NONE = (0, 0)
BUILDS = [("calls.c", "-O2 -g"), ("calls.c", "-O0"), ("calls.c", "-O2 -s"),
          ("containers.cpp", "-O2 -g"), ("containers.cpp", "-O0 -g")]


def build(work, source, flags):
    compiler = "gcc" if source.endswith(".c") else "g++"
    subprocess.run([compiler, "-D_GNU_SOURCE", "-fno-builtin", "-pthread", *flags.split(),
                    SOURCES / source, "-o", "app", "-ldl"], cwd=work.path, check=True)


def valgrind(work, *argv):
    return work.run("valgrind", "--leak-check=full", "--undef-value-errors=no", *argv).stderr


def generate(work, *argv):
    record(work, *argv)
    (work / "rules").write_text(report(work, "--format", "suppressions", "out").text)


def left_in_puddle(work, *argv):
    summary = work.preload(*argv, options="suppressions=rules").log.summary
    assert "hidden" in summary or "hidden_errors" in summary
    return summary["lost"], summary["indirect"], summary["errors"]


@pytest.mark.parametrize("source, flags", BUILDS)
def test_valgrinds_rules_work_in_puddle(work, source, flags):
    build(work, source, flags)
    rules = re.findall(r"^\{.*?^\}\n", valgrind(work, "--gen-suppressions=all", "./app"),
                       re.M | re.S)
    (work / "rules").write_text("".join(rules))
    assert left_in_puddle(work, "./app") == (NONE, NONE, 0)
    record(work, "./app")
    assert report(work, "--suppressions", "rules", "out").summary["lost"] == NONE


@pytest.mark.parametrize("source, flags", BUILDS)
def test_puddles_rules_work_in_valgrind(work, source, flags):
    build(work, source, flags)
    generate(work, "./app")
    assert left_in_puddle(work, "./app") == (NONE, NONE, 0)
    output = valgrind(work, "--suppressions=rules", "./app")
    assert valgrind_figures(output)["lost"] == NONE, output
    assert re.search(r"ERROR SUMMARY: 0 errors .*suppressed: [1-9]", output)


def test_a_rule_for_a_bad_free_works_in_valgrind(work):
    app = program("host/findings")
    generate(work, app, "error")
    assert left_in_puddle(work, app, "error") == (NONE, NONE, 0)
    assert re.search(r"ERROR SUMMARY: 0 errors .*suppressed: 1 ",
                     valgrind(work, "--suppressions=rules", app, "error"))


def test_a_generated_rule_hides_no_neighbour(work):
    """Each function of the program loses its own blocks, so each rule has to be there."""
    build(work, "calls.c", "-O2 -g")
    generate(work, "./app")
    rules = re.findall(r"^\{.*?^\}\n", (work / "rules").read_text(), re.M | re.S)
    for function in ["by_malloc", "by_fresh_realloc", "by_strdup", "by_stripped_library"]:
        (work / "fewer").write_text("".join(r for r in rules if f"fun:{function}\n" not in r))
        log = report(work, "--suppressions", "fewer", "out")
        assert log.summary["lost"][1] == 1 and function in log.stacks[0].functions


@pytest.mark.parametrize("source", ["calls.c", "containers.cpp"])
def test_rules_survive_other_copies_of_a_function(work, source):
    build(work, source, "-O2 -g")
    generate(work, "./app")
    build(work, source, "-O2 -g -fno-ipa-cp -fno-ipa-sra -fno-partial-inlining")
    assert left_in_puddle(work, "./app") == (NONE, NONE, 0)


def test_newer_valgrinds_kinds_are_accepted(work):
    kinds = ["AlignMismatch", "SizeMismatch", "UnsafeZeroSize", "BadAlign", "ReallocZero"]
    (work / "rules").write_text("".join(f"{{\na\nMemcheck:{k}\nfun:x\n}}\n" for k in kinds))
    assert record(work, "true", flags=["--suppressions", "rules"]).status == 0


@pytest.mark.parametrize("rule, is_noted", [
    ("leak:^main$", True), ("{\na\nMemcheck:Leak\nfun:calloc\n...\nfun:main\n}", True),
    ("{\na\nMemcheck:Leak\nfun:malloc\n...\nfun:main\n}", False), ("overflow:main", False),
    ("leak:make_parent", False)])
def test_a_rule_that_may_lie_beyond_a_cut_is_noted(work, rule, is_noted):
    (work / "rules").write_text(rule)
    log = work.preload(program("rules/owners"), "pair", options="suppressions=rules:depth=1").log
    assert log.text.count("1 rule may match a frame beyond the cut") == is_noted
    assert "cut" not in "".join(re.findall("note:.*", work.preload(
        program("rules/owners"), "pair", options="suppressions=rules").log.text))


def test_a_filter_that_hides_a_cut_stack_says_so(work):
    log = work.preload(program("rules/owners"), "pair", options="only=make_leaf:depth=1").log
    assert "only=make_leaf hid findings whose stacks were cut" in log


def test_several_files_add_up(work):
    (work / "a b+c").write_text("leak:make_parent")
    (work / "other").write_text("leak:make_other")
    app = program("rules/owners"), "shared_site"
    both = "suppressions='a b+c':suppressions=other"
    assert work.preload(*app, options=both).log.summary["lost"] == NONE
    cleared = both + ":suppressions=:suppressions=other"
    assert work.preload(*app, options=cleared).log.summary["lost"] == (16, 1)
    elsewhere = "sh", "-c", f"cd / && exec {app[0]} {app[1]}"
    flags = ["--exitcode", "23", "--programs", "owners", "--suppressions", "other"]
    assert record(work, *elsewhere, flags=flags).status == 23
    assert record(work, *elsewhere, flags=[*flags, "--suppressions", "a b+c"]).status == 0
    assert record(work, *elsewhere, flags=flags,
                  env={"PUDDLE_OPTIONS": "suppressions='a b+c'"}).status == 0
    refused = record(work, *app, flags=["--suppressions", "absent", *flags])
    assert refused.status == 125 and "absent" in refused.stderr
