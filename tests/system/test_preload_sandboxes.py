"""A seccomp filter binds only its own threads, and every thread is found wherever it runs."""
import platform

import pytest

from support.host import assert_loses, both_modes, host, preload, real_kernel

pytestmark = real_kernel
LEAK = (40, 1)


@pytest.mark.parametrize("are_distinct", [0, 1])
def test_each_of_many_workers_may_have_a_filter(work, are_distinct):
    run = preload(work, "sandboxes", "filter_many_workers", are_distinct)
    assert run.status == 0
    assert_loses(run.log.summary, LEAK)


@both_modes
def test_one_threads_filter_does_not_bind_the_others(work, mode):
    assert preload(work, "sandboxes", "filter_one_worker", options=f"mode={mode}").status == 0


@pytest.mark.parametrize("case", ["inherit_a_filter", "spread_a_filter"])
def test_a_filter_that_another_thread_installed_may_bind(work, case):
    run = preload(work, "sandboxes", case)
    assert run.status == 0 and run.log.summary["allocations"] > 0


def test_a_thread_that_could_not_return_from_a_handler_is_not_signalled(work):
    run = preload(work, "sandboxes", "keep_a_thread_that_takes_no_signal")
    assert (run.status, run.log.summary["scan"]) == (0, "partial")


@pytest.mark.parametrize("call", ["mmap", "openat"])
def test_a_supervisor_serves_malloc_and_cannot_stall_the_report(work, call):
    run = preload(work, "sandboxes", "have_a_supervisor", call, timeout=30)
    assert (run.status, run.log.summary["lost"]) == (0, LEAK)


def test_threads_are_stopped_under_an_outer_namespaces_proc(work):
    unshare = ["unshare", "--user", "--map-root-user", "--pid", "--fork"]
    if work.run(*unshare, "true").status != 0:
        pytest.skip("this machine does not permit it")
    variables = [f"{name}={value}" for name, value in work.preload_env().items()]
    run = work.run(*unshare, "env", *variables, host("sandboxes"), "hold_a_block_on_a_thread")
    assert_loses(run.log.summary, LEAK)


def test_threads_are_stopped_without_proc(work):
    summary = preload(work, "sandboxes", "hold_a_block_without_proc").log.summary
    is_counted = tuple(map(int, platform.libc_ver()[1].split("."))) >= (2, 34)
    assert (summary["lost"], summary.get("scan")) == (LEAK, None if is_counted else "partial")


def test_the_kernels_own_workers_are_not_waited_for(work):
    assert_loses(preload(work, "sandboxes", "have_a_kernel_worker").log.summary, LEAK)
