"""The program never sees Puddle's signals: a call that one strikes goes on for its own time."""
import contextlib
import platform
import select
import signal
import time

import pytest

from support import EMULATOR
from support.host import host, preload

SCANS = "snapshot_signal=USR2:snapshot_scan=on:snapshot_keep=1:forks=off:names=never"
THROUGH_LIBC = ["poll", "ppoll", "select", "pselect", "epoll_wait", "sleep", "usleep", "nanosleep",
                "nanosleep_in_place", "thrd_sleep", "sleep_until", "sigtimedwait", "sem_timedwait",
                "semtimedop", "futex", "recv_with_timeout", "write", "writev", "send", "sendmsg",
                "recv_of_all"]
# An emulator's /proc shows its own system calls.
WAYS = THROUGH_LIBC + ([] if EMULATOR else ["an_instruction", "raw_nanosleep", "raw_futex",
                                            "raw_clock_nanosleep", "raw_poll"])
TIMED_BY_INSTRUCTION = ["raw_epoll_wait", "raw_sigtimedwait", "raw_semtimedop", "raw_nanosleep",
                        "raw_futex", "raw_poll", "raw_recv_with_timeout", "raw_read_with_timeout",
                        "connect_with_timeout"]
needs_detours = pytest.mark.skipif(
    bool(EMULATOR) or platform.machine() != "x86_64",
    reason="elsewhere each scan starts the limit afresh, and these waits would never end")


def all_whole(ways):
    return [f"{way} whole" for way in ways]


def test_a_scan_disturbs_no_other_thread(work):
    run = preload(work, "waits", "scan_threads", *WAYS, options=SCANS)
    assert (run.status, run.stdout.splitlines()) == (0, all_whole(WAYS))
    assert list(work.path.glob("*.snapshot"))


@needs_detours
def test_timed_calls_by_the_instruction_go_on_and_end(work):
    run = preload(work, "waits", "scan_threads_with_a_handler", *TIMED_BY_INSTRUCTION,
                  options=SCANS)
    assert (run.status, run.stdout.splitlines()) == (0, all_whole(TIMED_BY_INSTRUCTION))
    assert run.log.summary["lost"] == (40, 1)


@needs_detours
def test_so_do_waits_for_asynchronous_input(work):
    ways = ["raw_io_getevents", "io_uring", "raw_io_uring"]
    work.skip_unless_permitted(host("waits"), "set_up_asynchronous_input")
    run = preload(work, "waits", "scan_threads", *ways, options=SCANS)
    assert (run.status, run.stdout.splitlines()) == (0, all_whole(ways))


@pytest.mark.native
def test_a_handler_interrupts_a_repeated_call_on_the_threads_own_stack(work):
    run = preload(work, "waits", "interrupt_a_repeated_call", options=SCANS)
    assert (run.status, run.stdout, run.stderr) == (0, "interrupted\n", "")


@pytest.mark.native
def test_nor_does_an_exec_that_the_kernel_refuses(work):
    (work / "junk").write_bytes(b"\x7fELF, but no more than that")
    (work / "junk").chmod(0o700)
    run = preload(work, "waits", "refuse_execs", *WAYS, options="forks=off:names=never")
    assert (run.status, run.stdout.splitlines()) == (0, all_whole(WAYS))


def by_signal(work, process):
    process.send_signal(signal.SIGUSR2)


def by_request(work, process):
    work.puddle("snapshot", "--scan", "--output", "taken", process.pid)


def by_request_that_sees_the_call(work, process):
    if "Operation not permitted" in work.run("cat", f"/proc/{process.pid}/syscall").stderr:
        pytest.skip("this machine does not show one process the calls of another")
    by_request(work, process)


@pytest.mark.parametrize("ask, ways", [
    (by_signal, THROUGH_LIBC),
    pytest.param(by_request, ["poll", "epoll_wait", "sleep", "write"], marks=pytest.mark.native),
    pytest.param(by_request_that_sees_the_call, ["raw_epoll_wait", "raw_recv_with_timeout"],
                 marks=needs_detours)])
def test_a_snapshot_does_not_disturb_the_thread_that_takes_it(work, ask, ways):
    with contextlib.ExitStack() as stack:
        env = work.preload_env(SCANS + ":output=.")
        processes = [stack.enter_context(work.start(host("waits"), "wait_alone", way, env=env))
                     for way in ways]
        assert all(process.stdout.readline() == "ready\n" for process in processes)
        for _ in range(300):
            waiting = [process for process in processes if process.poll() is None]
            if not waiting:
                break
            time.sleep(0.3)
            for process in waiting:
                ask(work, process)
        assert not waiting
        assert list(work.path.glob("*.0???.snapshot" if ask is by_signal else "taken"))
        assert [process.stdout.read().strip() for process in processes] == all_whole(ways)


def test_threads_wait_on_while_the_exit_is_slow(work):
    words = ["exit_with_slow_output"] + ([] if EMULATOR else ["by_instruction_too"])
    with work.start(host("waits"), *words, env=work.preload_env()) as process:
        select.select([process.stdout], [], [])
        time.sleep(2.5)  # longer than a stopped thread can be held
        assert len(process.stdout.read()) == 200000
        assert process.wait() == 0


@pytest.mark.native
def test_a_wait_that_puddle_has_resumed_is_not_deaf_to_sigterm(work):
    run = preload(work, "waits", "terminate_a_resumed_wait", options=SCANS)
    assert (run.status, run.log.summary["lost"]) == (-signal.SIGTERM, (40, 1))


def test_the_programs_own_signals_still_interrupt(work):
    run = preload(work, "waits", "keep_own_interruptions", options=SCANS)
    assert (run.status, run.stdout, run.stderr) == (0, "interrupted\n", "")
