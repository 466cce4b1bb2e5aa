"""What a CI job relies on: the exit status, suppressions, filters and LeakSanitizer's calls."""
import signal

import pytest

from support.host import NONE, assert_loses, host, preload


@pytest.mark.parametrize("case, status", [("nothing", 0), ("only_possible", 0), ("leaks", 23),
                                          ("error", 23), ("late_error", 23), ("leak_and_fail", 3)])
def test_exitcode_is_for_findings_in_a_run_that_would_have_passed(work, case, status):
    assert preload(work, "findings", case, options="exitcode=23").status == status
    assert preload(work, "findings", case).status == (0 if status == 23 else status)


def test_exitcode_in_fast_mode(work):
    assert preload(work, "findings", "error", options="mode=fast:exitcode=23").status == 23


def test_exitcode_loses_no_buffered_output(work):
    run = preload(work, "findings", "leak_with_buffered_output", options="exitcode=23")
    assert (run.status, run.stdout, (work / "data").read_text()) == (23, "to stdout", "to a file")


@pytest.mark.native
@pytest.mark.parametrize("script, output", [("{} leaks; echo $?", "0\n"), ("exec {} leaks", "")])
def test_exitcode_under_a_shell(work, script, output):
    run = work.preload("sh", "-c", script.format(host("findings")),
                       options="exitcode=23:programs=findings")
    assert (run.status, run.stdout) == (23, output)


@pytest.mark.native
def test_exitcode_remembers_findings_from_before_an_exec(work):
    assert preload(work, "endings", "by_exec", "execv",
                   options="exitcode=23:programs=endings").status == 23


def with_rules(work, rules, case="everything", options=""):
    (work / "rules").write_text(rules)
    return preload(work, "findings", case, options="suppressions=rules:exitcode=23:" + options)


def valgrind_rule(kind, *lines):
    return "\n".join(["{", "a name", f"Memcheck:{kind}", *lines, "}", ""])


@pytest.mark.parametrize("rules", [
    "leak:lose_a_list\n", "leak:^lose_a_*$\n",
    valgrind_rule("Leak", "fun:malloc", "fun:lose_a_list"),
    valgrind_rule("Leak", "match-leak-kinds: definite", "...", "fun:lose_a_l?st")])
def test_a_rule_hides_a_leak_and_what_it_holds(work, rules):
    run = with_rules(work, rules)
    assert_loses(run.log.summary, (40, 1), errors=1)
    assert (run.status, run.log.summary["hidden"]) == (23, (300, 2))


@pytest.mark.parametrize("rules", ["double-free:free_twice\n", "error:findings\n",
                                   valgrind_rule("Free", "fun:free", "fun:free_twice")])
def test_a_rule_hides_an_error(work, rules):
    run = with_rules(work, rules, "error", "on_error=abort")
    assert (run.status, run.log.errors) == (0, [])
    assert (run.log.summary["errors"], run.log.summary["hidden_errors"]) == (0, 1)


def test_a_rule_hides_an_error_that_is_found_at_the_end(work):
    run = with_rules(work, "overflow:findings\n", "late_error")
    assert (run.status, run.log.errors, run.log.summary["hidden_errors"]) == (0, [], 1)


def test_a_rule_for_something_else_hides_nothing(work):
    run = with_rules(work, "overflow:free_twice\nleak:elsewhere\n", options="on_error=abort")
    assert (run.status, run.log.error.kind) == (-signal.SIGABRT, "double-free")
    assert run.log.summary["lost"] == (140, 2)


def test_each_rule_has_its_tally(work):
    run = with_rules(work, "# known\nleak:first_plugin\nleak:lose_a_list\nerror:free_twice\n")
    assert run.status == 0
    rows = {number: next(line for line in run.log.text.splitlines() if f"rules:{number}" in line)
            for number in (2, 3, 4)}
    assert "40 " in rows[2] and "300 " in rows[3] and "free_twice" in rows[4]


def test_a_bad_line_is_named_and_the_rest_apply(work):
    run = with_rules(work, "leak:lose_a_list\nnonsense\nleak:first_plugin\n", "leaks")
    assert run.status == 0
    assert run.stderr.count("rules:2:") == 1 and "rules:2:" in run.log


def test_a_missing_file_is_named(work):
    run = preload(work, "findings", "leaks", options="suppressions=absent")
    assert "absent" in run.stderr and "absent" in run.log
    assert run.log.summary["lost"] == (140, 2)


@pytest.mark.names
def test_rules_generated_from_a_run_hide_it(work):
    work.puddle("run", "--output", "out", host("findings"), "everything")
    run = with_rules(work, work.puddle("report", "--format", "suppressions", "out").stdout)
    assert (run.status, run.stderr) == (0, "")
    assert (run.log.summary["hidden"], run.log.summary["hidden_errors"]) == ((340, 3), 1)


@pytest.mark.parametrize("only, lost, errors", [("first_plugin.so", (40, 1), 0),
                                                ("lose_a_list+free_tw*", (100, 1), 1),
                                                ("libelsewhere.so", NONE, 0)])
def test_only_stacks_through_my_library(work, only, lost, errors):
    run = preload(work, "findings", "everything", options=f"only={only}:exitcode=23")
    assert (run.log.summary["lost"], run.log.summary["errors"]) == (lost, errors)
    assert (run.status, len(run.log.errors)) == (23 if lost != NONE else 0, errors)


def test_a_program_that_is_not_chosen_leaves_no_trace(work):
    run = preload(work, "findings", "everything", options="programs=other:exitcode=23")
    assert (run.status, run.stderr, list(work.path.iterdir())) == (0, "", [])


@pytest.mark.parametrize("bad, words", [("detph=4", ["detph", "depth"]),
                                        ("depth=many", ["depth", "many"]),
                                        ("mode=slow", ["slow", "fast"]), ("walls", ["walls"])])
def test_a_bad_option_is_named_once_and_the_others_apply(work, bad, words):
    run = preload(work, "trees", "leaky_children", 2, options=f"{bad}:exitcode=23:log=run.log")
    message, = run.stderr.splitlines()
    assert (run.status, run.logs) == (23, [work / "run.log"])
    assert all(word in message for word in words)
    assert message.removeprefix("puddle: ") in run.log


@pytest.mark.native
def test_descendants_do_not_repeat_a_complaint(work):
    run = preload(work, "trees", "by_posix_spawn", options="detph=4")
    assert (run.status, run.stderr.count("detph")) == (0, 1)


class TestLeakSanitizersCalls:
    @pytest.mark.parametrize("case, lost", [
        ("disable", (41, 2)), ("ignore_object", (40, 1)), ("ignore_and_free", (40, 1)),
        ("root_regions", (41, 2)), ("default_suppressions", (40, 1))])
    def test_what_they_leave_to_report(self, work, case, lost):
        run = preload(work, "sanitizer_calls", case)
        assert run.status == 0
        assert_loses(run.log.summary, lost)

    @pytest.mark.parametrize("case", ["disable", "ignore_object", "root_regions",
                                      "recoverable_check", "early_check"])
    def test_they_are_harmless_in_fast_mode(self, work, case):
        run = preload(work, "sanitizer_calls", case, 40, options="mode=fast")
        assert (run.status, run.log.summary["lost"]) == (0, "unmeasured")

    def test_a_recoverable_check_answers_and_can_be_repeated(self, work):
        run = preload(work, "sanitizer_calls", "recoverable_check")
        assert (run.status, run.stdout) == (0, "0 1 1\n")
        assert run.log.summaries[0]["ending"] == "running"
        assert_loses(run.log.summaries[-1], (40, 1))

    @pytest.mark.parametrize("size, status", [(0, 0), (40, 23)])
    def test_an_early_check_takes_the_place_of_the_last(self, work, size, status):
        run = preload(work, "sanitizer_calls", "early_check", size, options="exitcode=23")
        assert (run.status, run.stdout) == (status, "carried on\n")
        assert run.log.summaries[0]["lost"] == ((40, 1) if size else NONE)
        assert run.log.summaries[-1]["lost"] == "unmeasured"

    def test_a_program_may_turn_the_check_off(self, work):
        run = preload(work, "sanitizer_calls", "turn_off", options="exitcode=23")
        assert (run.status, run.log.summary["lost"]) == (0, "unmeasured")
        assert "__lsan_is_turned_off" in run.log
