"""`puddle fail` fails each site in turn, and says what came of it."""
import os
import pty
import re
import signal
import time
from pathlib import Path

import pytest

from support import COMMAND, Log, program
from support.workspace import TIME_LIMIT

pytestmark = pytest.mark.native

CARELESS = program("failing/careless")


def fail(work, *cases, flags=(), env=None, **how):
    """Also checks that no folder is left."""
    (work / "tmp").mkdir(exist_ok=True)
    run = work.puddle("fail", *flags, "--", CARELESS, *cases,
                      env={"TMPDIR": work / "tmp", **(env or {})}, **how)
    assert list((work / "tmp").iterdir()) == []
    return run


def results(run):
    return {key: count for key, count in Log(run.stdout).summary.items() if count != 0}


def repeat_of(report):
    return re.search(r"(?m)^  repeat: (.*)", report)[1]


def assert_daemons_are_gone(work):
    pids = (work / "daemons").read_text().split()
    assert pids and not [pid for pid in pids if Path("/proc", pid).exists()]


def test_an_orderly_exit_is_handled_and_an_old_leak_is_not_blamed(work):
    run = fail(work, "always_leaks", "tries_again", "gives_up", flags=["-j", "2"])
    assert (run.status, results(run)) == (0, {"sites": 3, "handled": 3})
    assert "allocates at 3 sites; making 3 runs, 2 at a time" in run.stderr


@pytest.mark.parametrize("case, result, heading, function", [
    ("crashes", "crash", "was killed by SIGSEGV", "crashes"),
    ("leaks", "leak", "allocated by", "first_half"),
    ("frees_twice", "heap_error", "found by free", "frees_twice"),
    ("orphan_crashes", "crash", "was killed by SIGSEGV", "crashes")])
def test_a_mishandled_failure_has_both_stacks(work, case, result, heading, function):
    run = fail(work, "gives_up", case)
    counts = results(run)
    assert (run.status, counts[result], counts["handled"]) == (1, 1, counts["sites"] - 1)
    report = Log(run.stdout)
    assert case in report.stack("asked for by malloc").functions[:2]
    assert report.stack(heading).functions[0] == function


def test_leaks_that_were_not_looked_for_are_not_counted_as_none(work):
    assert results(fail(work, "leaks", flags=["--leaks=off"]))["leak"] == "unmeasured"


def test_an_abort_is_a_crash_and_the_programs_words_stay_text(work):
    run = fail(work, "aborts")
    assert (run.status, results(run)) == (1, {"sites": 1, "crash": 1})
    assert r"last on standard error: giving \x1b[2J up" in run.stdout


def test_a_hang_shows_where_it_was(work):
    run = fail(work, "hangs", flags=["--timeout", "3s"])
    assert (run.status, results(run)) == (1, {"sites": 1, "hang": 1})
    assert "wait_for_ever" in Log(run.stdout).stack("was here").functions


@pytest.mark.parametrize("case, result", [("only_once", "not_reached"),
                                          ("is_killed", "no_verdict")])
def test_what_was_not_seen_is_not_handled(work, case, result):
    run = fail(work, case)
    assert (run.status, results(run)) == (2, {"sites": 1, result: 1})
    assert run.stdout.startswith(f"{result}: ")


def test_unmeasured_allow_accepts_it(work):
    run = fail(work, "is_killed", flags=["--unmeasured", "allow"])
    assert (run.status, results(run)) == (0, {"sites": 1, "no_verdict": 1})


def test_the_command_repeats_the_failure_whatever_its_words(work):
    words = ["", "it's", "a  b", "$HOME `x` \\n", "line\nbreak\x1b1", "caf\udce9", "é*"]
    (work / "in put").write_text("secret")
    flags = ["--depth", "2", "--from", "crashes", "--programs", "c* x+car*"]
    with open(work / "in put") as text:
        with work.start(COMMAND, "fail", *flags, CARELESS, "reads_input", *words,
                        stdin=text) as process:
            repeat = repeat_of(process.communicate(timeout=TIME_LIMIT)[0])
    again = work.run("bash", "-c", repeat, env={"TMPDIR": work.path})
    assert "killed by SIGSEGV" in again.stderr and "failed: chosen count=1" in again.stderr
    echoed = work.run("bash", "-c", "printf '%s\\0' " + repeat.split("reads_input")[1])
    assert echoed.stdout.split("\0")[:-1] == words


def test_a_secret_in_the_command_is_masked(work):
    run = fail(work, "crashes", "--password", "hunter2")
    assert "hunter2" not in run.stdout and "--password '***' # fill in" in run.stdout
    run = fail(work, "crashes", "--password", "hunter2", flags=["--show-data"])
    assert repeat_of(run.stdout).endswith("--password hunter2")


def test_every_run_gets_the_input_of_a_pipe_that_is_never_closed(work):
    with work.start(COMMAND, "fail", CARELESS, "gives_up", "reads_input") as process:
        process.stdin.write("secret")
        process.stdin.flush()
        assert process.wait(TIME_LIMIT) == 1
        assert "handled=1 " in (report := process.stdout.read()) and "crash=1 " in report


@pytest.mark.parametrize("flags, sites", [
    (["--from", "leaks+gives_up"], 2), (["--only", "leaks"], 2), (["--from", "careless.c"], 3),
    (["--only", "leaks", "--from", "first_*"], 1)])
def test_filters_choose_the_sites(work, flags, sites):
    run = fail(work, "gives_up", "leaks", flags=flags)
    assert results(run)["sites"] == sites and f"making {sites} run" in run.stderr


def test_the_sites_of_a_descendant_are_tried(work):
    run = work.puddle("fail", "--programs", "careless", "sh", "-c", f"{CARELESS} crashes; true")
    assert (run.status, results(run)) == (1, {"sites": 1, "crash": 1})


def test_a_daemon_is_ended_and_gives_no_verdict(work):
    run = fail(work, "gives_up", "starts_daemon")
    assert (run.status, results(run)) == (2, {"sites": 1, "handled": 1})
    assert "no verdict from careless" in run.stderr
    assert_daemons_are_gone(work)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(work, number):
    (work / "tmp").mkdir()
    with work.start(COMMAND, "fail", "--timeout", "1h", CARELESS, "hangs_with_daemon",
                    env={"TMPDIR": work / "tmp"},
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        deadline = time.monotonic() + TIME_LIMIT
        while not ((work / "daemons").exists() and (work / "daemons").read_text()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        os.killpg(process.pid, number)
        report = process.communicate(timeout=TIME_LIMIT)[0]
        while number == signal.SIGKILL and list((work / "tmp").iterdir()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
    assert process.returncode == -number
    assert number == signal.SIGKILL or "Nothing is known of the other 1" in report
    assert list((work / "tmp").iterdir()) == []
    assert_daemons_are_gone(work)


def test_a_terminal_gets_a_progress_bar(work):
    screen, terminal = pty.openpty()
    with work.start(COMMAND, "fail", "--timeout", "1h", CARELESS, "gives_up", "hangs",
                    env={"TERM": "xterm"}, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"failing sites: 1 of 2 [##########          ]" not in shown:
            shown += os.read(screen, 4096)
        process.terminate()
        process.wait(TIME_LIMIT)
    os.close(screen)


@pytest.mark.parametrize("words, status, message", [
    (["--mode", "fast", "true"], 125, "unrecognized option '--mode'"),
    (["--jobs", "0", "true"], 125, "not a number of jobs"),
    (["no-such-program"], 127, "cannot run no-such-program"),
    (["--suppressions", "missing", "true"], 125, "cannot read"),
    (["--from", "nothing", CARELESS, "leaks"], 125, "passes --from"),
    (["--timeout", "100ms", "sleep", "100"], 125, "longer than --timeout even when"),
    (["sh", "-c", "kill -SEGV $$"], 125, "SIGSEGV even when no allocation fails")])
def test_what_cannot_be_done_is_refused(work, words, status, message):
    run = work.puddle("fail", *words)
    assert (run.status, run.stdout) == (status, "") and message in run.stderr


def test_run_refuses_a_site_in_fast_mode(work):
    run = work.puddle("run", "--mode", "fast", "--fail", "site/" + "1" * 16, "true")
    assert run.status == 125 and "needs mode=debug or mode=watch" in run.stderr
