"""puddle-memcheck in Valgrind's place, judged by Valgrind and by the tools that drive it."""
import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from support import BUILD, SOURCE, program
from support.command import build, record

pytestmark = [pytest.mark.native, pytest.mark.names]

MEMCHECK = BUILD / "puddle-memcheck"
MISTAKES = program("memcheck/mistakes")
FAULTS = ["bad_read", "bad_write", "bad_jump", "sent_fault"]
FULL = ["--leak-check=full", "--error-exitcode=9"]


def sentences(text, wanted=r"(lost|reachable): | in loss record|Invalid|ERROR SUM|All heap blocks"):
    """The lines that scripts match, without the pid."""
    return sorted(re.sub(r"==\d+== ", "", line) for line in text.splitlines()
                  if re.search(wanted, line))


@pytest.mark.parametrize("case, flags", [
    ("leaks", []), ("leaks", FULL), ("leaks", [*FULL, "--show-leak-kinds=all"]),
    ("leaks", [*FULL, "-q", "--show-reachable=yes", "--errors-for-leak-kinds=none"]),
    ("leaks", ["--leak-check=no", "--error-exitcode=9"]), ("errors", FULL), ("clean", FULL),
    ("clean", ["-q"])])
def test_the_text_and_status_are_valgrinds(work, case, flags):
    ours, theirs = (work.run(tool, *flags, MISTAKES, case) for tool in [MEMCHECK, "valgrind"])
    assert (ours.status, ours.stdout) == (theirs.status, theirs.stdout)
    assert sentences(ours.stderr) == sentences(theirs.stderr)
    assert ours.stderr.count("does not check uninitialised") == ("-q" not in flags)


@pytest.mark.parametrize("case", ["leaks", "clean"])
def test_the_heap_summary_is_valgrinds(work, case):
    ours, theirs = (sentences(work.run(tool, MISTAKES, case).stderr, "in use at exit|heap usage")
                    for tool in [MEMCHECK, "valgrind"])
    assert ours == theirs != []


def xml_errors(path):
    """Valgrind shows the suffix that the compiler gives a function's clone, and Puddle does not."""
    return sorted((error.findtext("kind"), error.findtext("xwhat/leakedbytes"),
                   error.findall("stack")[-1].findall("frame")[1].findtext("fn").split(".")[0])
                  for error in ElementTree.parse(path).getroot().iter("error"))


@pytest.mark.parametrize("case", ["leaks", "errors"])
def test_the_xml_is_valgrinds(work, case):
    for tool, name in [(MEMCHECK, "ours"), ("valgrind", "theirs")]:
        work.run(tool, "--xml=yes", "--xml-file=%q{NAME}", MISTAKES, case, env={"NAME": name})
    assert xml_errors(work / "ours") == xml_errors(work / "theirs") != []
    record(work, MISTAKES, case)
    work.puddle("report", "--format", "valgrind-xml", "--output", "saved", "out")
    assert xml_errors(work / "saved") == xml_errors(work / "theirs")


def test_flags_come_from_the_environment_and_from_files(work):
    (work / ".valgrindrc").write_bytes(b"--memcheck:leak-check=full\r\n\r\n--massif:x=1\r\n")
    run = work.run(MEMCHECK, MISTAKES, "leaks", env={"VALGRIND_OPTS": "--error-exitcode=7"})
    assert run.status == 7


@pytest.mark.parametrize("flag", ["--tool=helgrind", "--no-such",
                                  "--leak-check=maybe", "--xml=yes"])
def test_what_it_cannot_do_is_refused(work, flag):
    run = work.run(MEMCHECK, flag, "echo", "ran")
    assert (run.status, run.stdout) == (1, "") and flag in run.stderr


def test_generated_rules_hide_the_findings(work):
    text = work.run(MEMCHECK, *FULL, "--gen-suppressions=all", MISTAKES, "errors").stderr
    (work / "known").write_text("".join(re.findall(r"(?ms)^{$.*?^}\n", text)))
    assert work.run(MEMCHECK, *FULL, "--suppressions=known", MISTAKES, "errors").status == 0


@pytest.mark.parametrize("flags, status, logs", [
    ([], 0, 1), (["--trace-children=yes"], 9, 2),
    (["--trace-children=yes", "--trace-children-skip=*/mistakes"], 0, 1)])
def test_children_count_when_they_are_traced(work, flags, status, logs):
    run = work.run(MEMCHECK, *FULL, "--errors-for-leak-kinds=definite", "--log-file=%p.log", *flags,
                   "sh", "-c", f"{MISTAKES} leaks; true", env={"TMPDIR": work.path})
    assert (run.status, len(run.logs)) == (status, logs)
    assert list(work.path.glob("puddle.*")) == []


def test_a_program_that_was_not_checked_is_no_success(work):
    run = work.run(MEMCHECK, *FULL, program("verdict/static_leak"))
    assert run.status == 9 and "ERROR SUMMARY" not in run.stderr


def test_a_process_that_was_killed_has_no_summary_of_errors(work):
    text = work.run(MEMCHECK, "sh", "-c", "kill -KILL $$").stderr
    assert "was not checked" in text and "ERROR SUMMARY" not in text


def test_client_requests_are_honoured_unless_the_user_says_no(work):
    argv = [*FULL, program("items/requests"), "freed_and_lost"]
    ours, theirs = (work.run(tool, *argv) for tool in [MEMCHECK, "valgrind"])
    assert ours.status == theirs.status == 9
    assert sentences(ours.stderr, "ly lost: ") == sentences(theirs.stderr, "ly lost: ")
    assert work.run(MEMCHECK, *argv, env={"PUDDLE_OPTIONS": "annotations=off"}).status == 0


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_the_error_that_valgrind_gives(work, case):
    ours, theirs = (work.run(tool, MISTAKES, case) for tool in [MEMCHECK, "valgrind"])
    assert ours.status == theirs.status
    wanted = "Invalid|Jump to|ERROR SUM"
    assert sentences(ours.stderr, wanted) == sentences(theirs.stderr, wanted) != []
    assert ("Address 0x10 " in ours.stderr) == ("Address 0x10 " in theirs.stderr)


@pytest.mark.parametrize("case, kind", [("bad_write", "InvalidWrite"), ("bad_jump", "InvalidJump")])
def test_a_fault_is_in_the_xml_of_a_saved_run(work, case, kind):
    record(work, "sh", "-c", f"{MISTAKES} {case}; true")
    xml = work.puddle("report", "--format", "valgrind-xml", "out").stdout
    error, = ElementTree.fromstring(xml).iter("error")
    assert (error.findtext("kind"), error.findtext("stack/frame/fn")) == (kind, case)


def test_a_passed_budget_is_an_error(work):
    over = {"PUDDLE_OPTIONS": "budget=calls/0"}
    run = work.run(MEMCHECK, *FULL, MISTAKES, "clean", env=over)
    assert run.status == 9 and "ERROR SUMMARY: 1 errors from 1 contexts" in run.stderr
    assert re.search(r"(?s)Over budget: calls is \d+, and the limit is 0.*mistakes.c:", run.stderr)
    work.run(MEMCHECK, "--xml=yes", "--xml-file=found", MISTAKES, "clean", env=over)
    assert ElementTree.parse(work / "found").findtext("error/what").startswith("Over budget")


def test_sarif_has_each_passed_budget(work):
    work.puddle("run", "--output=out", "--budget=calls/0+peak/1", "--", MISTAKES, "clean")
    run, = json.loads(work.puddle("report", "--format", "sarif", "out").stdout)["runs"]
    rules = {result["ruleId"] for result in run["results"] if result["locations"]}
    assert rules == {"budget-calls", "budget-peak"}
    assert rules < {rule["id"] for rule in run["tool"]["driver"]["rules"]}


def test_ctest_counts_the_same_defects(work):
    (work / "CTestTestfile.cmake").write_text("".join(
        f"add_test({case} {MISTAKES} {case})\n"
        for case in ["leaks", "errors", "clean", *FAULTS]))

    def defects(tool):
        (work / "DartConfiguration.tcl").write_text(
            f"SourceDirectory: {work.path}\nBuildDirectory: {work.path}\n"
            f"MemoryCheckCommand: {tool}\nMemoryCheckType: Valgrind\n")
        return work.run(shutil.which("ctest"), "-T", "memcheck").stdout.partition("results:")[2]

    ours = defects(MEMCHECK)
    assert ours == defects(shutil.which("valgrind"))
    assert "Memory Leak - 2" in ours


def sarif_of(work):
    record(work, "./app")
    run, = json.loads(work.puddle("report", "--format", "sarif", "out").stdout)["runs"]
    return run["results"]


def test_sarif_points_into_the_tree_and_survives_a_rebuild(work):
    source = work / "src/my app.c"
    source.parent.mkdir()
    shutil.copy(SOURCE / "tests/programs/command/inlined.c", source)
    build(work, "-g", source=source)
    before, = sarif_of(work)
    source.write_text("\n\nint unrelated(void) { return 1; }\n" + source.read_text())
    build(work, "-g", source=source)
    after, = sarif_of(work)
    places = [each["locations"][0]["physicalLocation"] for each in [before, after]]
    assert places[0]["artifactLocation"] == {"uri": "src/my%20app.c", "uriBaseId": "%SRCROOT%"}
    assert places[1]["region"]["startLine"] == places[0]["region"]["startLine"] + 3
    assert before["ruleId"] == "lost"
    assert before["partialFingerprints"] == after["partialFingerprints"]
