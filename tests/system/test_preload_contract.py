"""The malloc contract: Puddle behaves as glibc does, in both modes, and finds nothing to report."""
from xml.etree import ElementTree

import pytest

from support import EMULATOR, program

AS_GLIBC = {
    "edges": [""],
    "operators": [""],
    "own_operators": [""],
    "blocks": ["too_large", "calloc_after_dirt", "random_calls", "empty_blocks_are_distinct",
               "libc_allocates", "internal_names", "free_at_the_mapping_limit"],
    "threads": ["frees_across_threads", "threads_come_and_go", "memory_runs_out"],
    "forks": ["among_threads", "among_streams", "with_handlers_that_allocate",
              "from_a_handler_inside_malloc", "from_a_handler_around_fork",
              "bare_from_a_handler_among_threads"],
    "statistics": ["options_are_accepted", "use_is_counted", "threads_leave_nothing",
                   "stats_leave_the_thread_cancellable"],
}

# An emulator shares the process's limits and resident memory with the program, and can deadlock
# when that forks among busy threads.
NEEDS_A_REAL_KERNEL = {"free_at_the_mapping_limit", "memory_runs_out", "untouched_pages_stay_out",
                       "puddles_are_reused_and_returned", "among_threads", "among_streams",
                       "with_handlers_that_allocate", "bare_from_a_handler_among_threads"}


@pytest.fixture(params=["debug", "fast"])
def run_cleanly(request, work):
    def run(name, case):
        if EMULATOR and case in NEEDS_A_REAL_KERNEL:
            pytest.skip("needs a real kernel")
        result = work.preload(program(f"contract/{name}"), case, options=f"mode={request.param}")
        assert result.status == 0, result.stderr
        assert result.log.errors == []
        own, = [each for each in result.log.summaries if each["pid"] == result.pid]
        assert own["errors"] == 0 and own["allocations"] > 0
        return result
    return run


@pytest.mark.parametrize("name, case", [(name, case) for name in AS_GLIBC
                                        for case in AS_GLIBC[name]])
def test_as_glibc(work, run_cleanly, name, case):
    puddle = run_cleanly(name, case)
    glibc = work.run(program(f"contract/{name}"), case)
    assert glibc.status == 0, glibc.stderr
    assert puddle.stdout == glibc.stdout


@pytest.mark.parametrize("case", ["usable_size_is_the_request", "sized_frees",
                                  "untouched_pages_stay_out", "puddles_are_reused_and_returned"])
def test_beyond_glibc(run_cleanly, case):
    run_cleanly("promises", case)


def test_malloc_info_is_xml(run_cleanly):
    info = run_cleanly("statistics", "info_among_threads").stdout
    assert ElementTree.fromstring(info).tag == "malloc"


def test_appending_bytes_moves_at_most_twice_the_final_size(run_cleanly):
    assert int(run_cleanly("promises", "append_4_mib").stdout) <= 2 * (4 << 20)


@pytest.mark.parametrize("name, case", [("blocks", "random_calls"),
                                        ("threads", "frees_across_threads"),
                                        ("promises", "usable_size_is_the_request")])
def test_the_hash_answers_at_the_first_probe(run_cleanly, name, case):
    log = run_cleanly(name, case).log
    assert log.hash["lookups"] >= log.summary["frees"] > 500
    assert log.hash["first_probe"] >= 0.999 * log.hash["lookups"]
    assert log.hash["longest"] in (1, 2)
