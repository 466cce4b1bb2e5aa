"""At the system's limits malloc fails as glibc's does, and there is still a report."""
import platform
import re
import resource
import signal

import pytest

from support.host import assert_loses, both_modes, preload, real_kernel

LEAK = (40, 1)
MIB = 1 << 20
KERNEL = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))


def limited(which, size):
    return {"preexec_fn": lambda: resource.setrlimit(which, (size, size))}


@real_kernel
class TestMemoryRunsOut:
    @both_modes
    @pytest.mark.parametrize("which", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
    def test_most_of_a_limit_is_the_programs_to_use(self, work, which, mode):
        run = preload(work, "limits", "exhaust", options=f"mode={mode}",
                      **limited(which, 256 * MIB))
        assert run.status == 0 and int(run.stdout.split()[1]) > 192
        assert "refused" in run.log
        if mode == "debug":
            assert_loses(run.log.summary, LEAK)

    def test_a_small_limit_is_enough_to_start(self, work):
        run = preload(work, "limits", "exhaust", **limited(resource.RLIMIT_AS, 24 * MIB))
        assert run.status == 0
        assert_loses(run.log.summary, LEAK)

    def test_a_limit_that_is_lowered_below_what_is_in_use(self, work):
        run = preload(work, "limits", "lower_the_limit")
        assert run.status == 0
        assert_loses(run.log.summary, LEAK)

    def test_millions_of_blocks_and_no_memory_for_the_scan(self, work):
        run = preload(work, "limits", "exhaust_with_small_blocks",
                      **limited(resource.RLIMIT_AS, 256 * MIB))
        assert run.status == 0 and run.log.summary["allocations"] > 1000000
        assert_loses(run.log.summary, LEAK)

    def test_an_abort_that_follows(self, work):
        run = preload(work, "limits", "exhaust_and_abort", **limited(resource.RLIMIT_AS, 64 * MIB))
        assert run.status == -signal.SIGABRT
        assert_loses(run.log.summary, LEAK)


@real_kernel
@pytest.mark.parametrize("mode, size", [("debug", 2000), ("fast", 20000), ("fast", 70000)])
def test_ordinary_blocks_need_no_mapping_of_their_own(work, mode, size):
    run = preload(work, "limits", "fragment", size, options=f"mode={mode}")
    assert run.status == 0 and int(run.stdout) < 5000


@real_kernel
def test_the_limit_on_mappings_is_named_when_it_is_hit(work):
    run = preload(work, "limits", "use_up_the_mappings")
    assert run.status == 0 and "vm.max_map_count" in run.log
    assert_loses(run.log.summary, LEAK)


@real_kernel
@both_modes
def test_locked_memory(work, mode):
    run = preload(work, "limits", "lock_memory", options=f"mode={mode}")
    assert (run.status, run.log.summary["errors"]) == (0, 0)
    assert int(run.stdout) < 256 * 1024


@pytest.mark.parametrize("case", ["protect_blocks", "protect_a_block_with_its_wall"])
def test_pages_that_the_program_closed_are_skipped_and_mentioned(work, case):
    run = preload(work, "limits", case)
    assert (run.status, run.log.summary["lost"], run.log.errors) == (0, LEAK, [])
    assert "could not be read" in run.log


@real_kernel
@pytest.mark.parametrize("words", ["mapping", "block 3", "block 30", "block 3000"])
def test_guard_markers_are_stepped_over(work, words):
    if "block" in words and KERNEL < (6, 15):
        pytest.skip("this kernel does not list guard markers")
    run = preload(work, "limits", *f"mark_guards_in_a_{words}".split())
    assert (run.status, run.log.summary["lost"], run.log.errors) == (0, LEAK, [])


@real_kernel
def test_mappings_that_fault_or_are_vast(work):
    run = preload(work, "limits", "map_awkward_roots")
    assert (run.status, run.log.summary["lost"]) == (0, LEAK)


@real_kernel
def test_churn_grows_neither_the_process_nor_the_log(work):
    few, many = (preload(work, "limits", "churn_tiny_blocks", count)
                 for count in (200000, 20000000))
    assert int(many.stdout) < int(few.stdout) + 1024
    assert len(many.log.text) < len(few.log.text) + 4096
    assert "quarantine" in many.log.text.lower()


def test_the_log_leaves_minor_sites_out_and_still_counts_their_calls(work):
    log = preload(work, "limits", "distinct_stacks", 20000, options="depth=24").log
    table = log.text.partition("Busiest sites")[2].partition("\n\n")[0].splitlines()[2:]
    assert sum(int(row.split()[0].replace(",", "")) for row in table) == log.summary["allocations"]
    # Each row above the last sums the kept stacks of one function.
    assert 19800 < int(table[-1].split()[-3].replace(",", "")) <= 20000
