"""Puddle's handlers, stacks and waits leave a program's own signals as they would be."""
import shutil
import signal

import pytest

from support import LIBRARY
from support.host import as_without_puddle, assert_loses, host, preload, real_kernel, running

LEAK = (40, 1)
SCANS = "snapshot_signal=USR2:snapshot_scan=on"


@pytest.mark.parametrize("number", [
    signal.SIGPROF, signal.SIGVTALRM, signal.SIGIO, signal.SIGPWR, signal.SIGSTKFLT,
    pytest.param(signal.SIGRTMIN, marks=real_kernel),
    pytest.param(signal.SIGRTMAX, marks=real_kernel)])
def test_every_deadly_signal_gets_a_report(work, number):
    run = preload(work, "deaths", "by_signal", int(number))
    assert (run.status, run.log.summary["ending"]) == (-number, "signal")
    assert_loses(run.log.summary, LEAK)


@pytest.mark.parametrize("how", ["abort", "assert"])
def test_an_abort_while_its_signal_is_ignored(work, how):
    run = preload(work, "deaths", "by_abort_while_ignored", how)
    assert (run.status, run.stdout) == (-signal.SIGABRT, "ignored\n")
    assert_loses(run.log.summary, LEAK)


@pytest.mark.parametrize("case", ["overflow_on_a_new_thread", "overflow_on_a_c11_thread",
                                  "overflow_past_a_handler"])
def test_a_stack_overflow_on_a_thread_that_never_allocated(work, case):
    run = preload(work, "signal_stacks", case)
    assert (run.status, run.stdout) == (-signal.SIGSEGV, "")
    assert "killed by SIGSEGV" in run.log and run.log.summary["lost"] == LEAK


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGABRT, signal.SIGWINCH])
def test_a_handler_has_the_threads_whole_stack(work, number):
    run = as_without_puddle(work, "signal_stacks", "handle_without_an_alternate_stack", int(number))
    assert (run.status, run.stdout) == (0, "handled\n")
    assert_loses(run.log.summary, (80, 2))
    assert "take_a_signal" in run.log  # the stack leads on through the moved frame


def test_a_handler_uses_the_programs_own_alternate_stack(work):
    run = as_without_puddle(work, "signal_stacks", "handle_on_an_alternate_stack")
    assert run.stdout == "alternate\nordinary\n"


def test_a_scan_writes_nothing_on_a_small_fibre(work):
    run = preload(work, "signal_stacks", "scan_a_thread_on_a_fibre", options=SCANS)
    assert (run.status, run.stdout) == (0, "intact\n") and list(work.path.glob("*.snapshot"))


@real_kernel
def test_signal_stacks_pass_from_thread_to_thread(work):
    assert int(preload(work, "signal_stacks", "churn_threads").stdout) < 16 * 1024


@real_kernel
@pytest.mark.parametrize("when", ["error", "ending"])
def test_sigterm_ends_a_process_whose_log_nobody_reads(work, when):
    with running(work, "deaths", "with_stderr_full", when, options="log=stderr") as stuck:
        stuck.process.terminate()
        assert stuck.process.wait(15) == -signal.SIGTERM


@real_kernel
def test_sigterm_ends_a_process_whose_naming_command_hangs(work):
    library = shutil.copy(LIBRARY, work.path)
    (work / "puddle").write_text("#!/bin/sh\nexec /bin/sleep 100\n")
    (work / "puddle").chmod(0o700)
    with work.start(host("deaths"), "with_stderr_full", "error",
                    env=work.preload_env(library=library)) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
        assert process.wait(40) == -signal.SIGTERM
