"""Puddle's handlers, stacks and waits leave a program's own signals as they would be."""
import platform
import shutil
import signal

import pytest

from support import LIBRARY
from support.command import report
from support.host import as_without_puddle, assert_loses, host, preload, real_kernel, running

LEAK = (40, 1)
IS_X86 = platform.machine() == "x86_64"
SCANS = "snapshot_signal=USR2:snapshot_scan=on"


@pytest.mark.parametrize("number", [
    signal.SIGPROF, signal.SIGVTALRM, signal.SIGIO, signal.SIGPWR,
    16,  # SIGSTKFLT, which the oldest supported system's Python does not name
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


def test_a_runtime_that_adopts_the_lent_stack_keeps_it(work):
    run = as_without_puddle(work, "signal_stacks", "adopt_a_stack_as_go_does")
    assert run.stdout == "adopted\n"


def test_a_scan_writes_nothing_on_a_small_fibre(work):
    run = preload(work, "signal_stacks", "scan_a_thread_on_a_fibre", options=SCANS)
    assert (run.status, run.stdout) == (0, "intact\n") and list(work.path.glob("*.snapshot"))


@real_kernel
@pytest.mark.parametrize("size", [5120, 5632, 6144, 8192] + [2048, 4096] * IS_X86)
def test_a_small_alternate_stack_is_not_overrun(work, size):
    with running(work, "signal_stacks", "scan_with_a_small_alternate_stack", size,
                 options=SCANS) as scanned:
        assert scanned.finish()[0] == 0


def test_an_abort_on_a_full_alternate_stack(work):
    run = preload(work, "signal_stacks", "abort_on_a_full_alternate_stack", env={"LD_BIND_NOW": 1})
    assert (run.status, run.log.summary["lost"]) == (-signal.SIGABRT, LEAK)


@pytest.mark.native
@pytest.mark.parametrize("case", ["wait_on_a_fibre", "cancel_and_wait"])
def test_a_scan_on_request(work, case):
    with running(work, "signal_stacks", case, options="output=.") as asked:
        assert work.puddle("snapshot", "--scan", "--output", "taken", asked.process.pid).status == 0
        assert asked.finish()[0] == 0
    assert report(work, "taken").summary["lost"] != "unmeasured"


@pytest.mark.native
def test_a_process_that_could_not_return_from_a_handler_is_not_asked(work):
    if work.run(host("sandboxes"), "take_no_signal").status != 0:
        pytest.skip("this machine does not permit it")
    with running(work, "sandboxes", "take_no_signal", options="output=.") as asked:
        assert work.puddle("snapshot", "--scan", asked.process.pid).status == 2
        assert asked.finish()[0] == 0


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
