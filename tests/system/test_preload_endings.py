"""Every way of ending gives a report, and ends the process as it would have ended anyway."""
import signal

import pytest

from support.host import (as_without_puddle, assert_loses, both_modes, preload, real_kernel,
                          running)

LEAK = (40, 1)

EXITS = ["by_exit", "by__exit", "by__Exit", "by_quick_exit", "by_errx", "by_syscall",
         "by_exit_on_a_thread", "by__exit_in_an_exit_handler", "by_several_threads_at_once",
         "by_a_handler_inside_malloc", "with_unflushed_output"]


@pytest.mark.parametrize("case", EXITS)
def test_exits(work, case):
    run = as_without_puddle(work, "endings", case, 3)
    assert run.status == 3
    assert_loses(run.log.summary, LEAK)
    assert "exited with 3" in run.log


@pytest.mark.parametrize("case", EXITS + [
    "by_return", pytest.param("by_the_last_thread", marks=real_kernel)])
def test_exitcode_holds_for_every_exit(work, case):
    run = preload(work, "endings", case, 0, options="exitcode=23")
    assert (run.status, run.stdout) == (23, "")
    assert_loses(run.log.summary, LEAK)


def test_the_report_follows_quick_exit_handlers(work):
    assert_loses(preload(work, "endings", "after_quick_exit_handlers").log.summary, (140, 2))


@pytest.mark.parametrize("case, status", [("past_libc", 0), ("by_sigkill", -signal.SIGKILL)])
def test_an_ending_that_cannot_be_seen_keeps_errors_and_is_not_clean(work, case, status):
    run = preload(work, "endings", case, options="log=run.log")
    assert run.status == status
    assert (run.log.error.kind, run.log.summaries) == ("double-free", [])
    assert "did not finish" in run.log


@pytest.mark.native
@pytest.mark.parametrize("call", ["execl", "execlp", "execle", "execv", "execvp", "execvpe",
                                  "execve", "fexecve", "execveat"])
def test_exec(work, call):
    run = as_without_puddle(work, "endings", "by_exec", call, env={"WORD": "inherited"})
    assert run.stdout in ("argument inherited\n", "argument given\n")
    before = run.log.summaries[0]
    assert (before["program"], before["ending"]) == ("endings", "exec")
    assert_loses(before, LEAK)


def test_an_exec_of_a_missing_program_is_no_ending(work):
    assert_loses(as_without_puddle(work, "endings", "after_missing_programs").log.summary, (140, 2))


def test_the_program_carries_on_after_an_exec_that_the_kernel_refuses(work):
    (work / "junk").write_bytes(b"\x7fELF, but no more than that")
    (work / "junk").chmod(0o700)
    run = as_without_puddle(work, "endings", "after_a_refused_exec", work / "junk")
    assert run.status == 0
    assert_loses(run.log.summaries[-1], (140, 2))


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "ABRT", "SEGV", "USR1", "ALRM"])
@pytest.mark.parametrize("case", ["by_a_signal_from_outside", "by_a_signal_among_busy_threads"])
def test_a_signal_from_outside(work, case, name):
    number = signal.Signals["SIG" + name]
    with running(work, "endings", case, options="names=never") as host:
        host.process.send_signal(number)
        host.process.wait()
        status, log = host.finish()
    assert status == -number
    assert_loses(log.summary, LEAK)
    assert f"killed by SIG{name}" in log and log.summary["ending"] == "signal"


@pytest.mark.parametrize("mode, how, status", [
    ("debug", "abort", -signal.SIGABRT), ("fast", "abort", -signal.SIGABRT), ("debug", "_exit", 3),
    pytest.param("debug", "exec", 0, marks=pytest.mark.native)])
def test_other_threads_do_not_run_on_after_an_abrupt_ending(work, mode, how, status):
    for _ in range(5):
        run = preload(work, "endings", "before_another_thread", how, options=f"mode={mode}")
        assert (run.status, run.stdout) == (status, "")


CRASHES = {"by_abort": "SIGABRT", "by_assert": "SIGABRT", "by_a_null_pointer": "SIGSEGV",
           "by_a_null_call": "SIGSEGV", "by_a_truncated_file": "SIGBUS",
           "by_a_broken_pipe": "SIGPIPE", "by_stack_overflow": "SIGSEGV"}


@both_modes
@pytest.mark.parametrize("case", CRASHES)
def test_crashes(work, case, mode):
    run = preload(work, "endings", case, options=f"mode={mode}:exitcode=23")
    assert run.status == -signal.Signals[CRASHES[case]]
    assert f"killed by {CRASHES[case]}" in run.log
    assert run.log.summary["lost"] == (LEAK if mode == "debug" else "unmeasured")
    assert "freed memory" not in run.log and "uninitialised memory" not in run.log


@pytest.mark.parametrize("case", ["by_a_null_pointer", "by_a_null_call"])
def test_a_crash_shows_where_it_happened(work, case):
    functions = preload(work, "endings", case).log.stack("Crash: endings").functions
    assert functions[0] == case and "main" in functions


@pytest.mark.parametrize("case", [pytest.param("by_following_a_fill", marks=real_kernel),
                                  "by_calling_a_fill"])
@pytest.mark.parametrize("state, other", [("freed", "uninitialised"), ("uninitialised", "freed")])
def test_a_crash_on_a_fill_says_which(work, case, state, other):
    run = preload(work, "endings", case, state)
    assert run.status in (-signal.SIGSEGV, -signal.SIGBUS)
    assert f"{state} memory" in run.log and f"{other} memory" not in run.log


OWN_PLANS = ["look_at_everything", "set_by_every_call", "handle_and_carry_on",
             "ignore_and_carry_on", "handle_and_raise_again", "restore_what_was_saved",
             "handle_once", "return_into_the_fault", "return_into_abort",
             "live_on_faults", "wait_for_a_blocked_signal",
             pytest.param("die_after_system", marks=pytest.mark.native)]


@pytest.mark.parametrize("case", OWN_PLANS)
def test_the_program_sees_and_keeps_its_own_handlers(work, case):
    assert_loses(as_without_puddle(work, "handlers", case).log.summaries[-1], LEAK)


def test_a_signal_that_was_ignored_at_the_start_stays_so(work):
    run = as_without_puddle(work, "handlers", "look_at_everything",
                            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    assert run.stdout.splitlines()[signal.SIGHUP].startswith("1: 0 ignored")


@real_kernel
def test_the_first_process_of_a_namespace_outlives_sigterm(work):
    run = as_without_puddle(work, "handlers", "be_init")
    assert run.stdout == "alive\n0\n"
    assert [summary.get("ending") for summary in run.log.summaries] == [None, None]
