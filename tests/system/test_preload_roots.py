"""What counts as a root: libc's stale pointers do not, and hidden or disguised ones do."""
import os
import re
import resource
import shutil
from pathlib import Path

import pytest

from support import LIBRARY, Log, program
from support.host import NONE, real_kernel
from support.valgrind import VALGRIND, valgrind_figures


def kinds(run):
    """Lost, indirect and possible, from a whole scan of a run that went well."""
    assert run.status == 0 and "scan" not in run.log.summary and "note:" not in run.log
    return tuple(run.log.summary[kind] for kind in ("lost", "indirect", "possible"))


@pytest.mark.parametrize("guards", [[], ["no_guards"]])
@pytest.mark.parametrize("case, lost", [
    ("joined", (333, 2)), ("joined_without_allocating", (111, 1)), ("created_detached", (333, 2)),
    ("detached_after_its_end", (333, 2)), ("never_joined", (40, 1)), ("many_joined", (33300, 200)),
    ("stack_reused_by_a_running_thread", NONE)])
def test_an_ended_thread_holds_only_a_result_that_can_be_joined(work, case, lost, guards):
    assert kinds(work.preload(program("leaks/ended_threads"), case, *guards)) == (lost, NONE, NONE)


def hold(work, *words, **how):
    return work.preload(program("leaks/odd_holders"), *words, **how)


@real_kernel
@pytest.mark.parametrize("case, expected", [
    ("epoll_data", (NONE, NONE, (200 * 164, 400))), ("timer_value", (NONE, NONE, (164, 2))),
    ("epoll_data_of_a_closed_pipe", ((64, 1), (100, 1), NONE)),
    ("epoll_data_within_blocks", ((200000, 1), NONE, (101000, 2))),
    ("io_uring_request", (NONE, NONE, (164, 2))),
    ("signal_stacks", (NONE, NONE, (2 * 65536, 2)))])
def test_a_block_that_the_kernel_holds_is_possibly_lost(work, case, expected):
    assert kinds(hold(work, case)) == expected


@pytest.mark.parametrize("case", ["tagged_in_a_global", "tagged_in_a_block"])
@pytest.mark.parametrize("tag", ["fffc000000000000", "fffe800000000000", "2a00000000000000",
                                 "7ffc000000000003", "1"])
def test_a_tagged_pointer_makes_its_block_possibly_lost(work, case, tag):
    run = hold(work, case, tag)
    assert kinds(run) == (NONE, NONE, (164, 2))
    assert "held by the global global" in run.log


@pytest.mark.parametrize("case", ["shared_memory", "shared_file"])
def test_a_shared_page_is_read_though_it_is_not_in_the_page_tables(work, case):
    assert kinds(hold(work, case)) == (NONE, NONE, NONE)


@pytest.mark.native
def test_untouched_pages_are_not_read_when_the_page_map_is_closed(work):
    files = [Path(shutil.copy(path, work.path)) for path in (program("leaks/odd_holders"), LIBRARY)]
    work.path.chmod(0o755)
    # Root can open the page map all the same.
    user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    run = work.preload("./" + files[0].name, "not_dumpable", library="./" + files[1].name,
                       options="log=stderr", **user)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before < 20_000
    summary = Log(run.stderr).summary
    assert summary["lost"] == (40, 1) and "scan" not in summary


STREAMS = [("buffers_of_used_streams", (1540, 3)), ("buffer_of_an_unused_stream", NONE),
           ("buffer_at_an_abrupt_exit", NONE)]


@pytest.mark.parametrize("options", ["", "loose_pointers=on"])
@pytest.mark.parametrize("case, lost", STREAMS)
def test_exit_drops_the_buffers_that_a_program_gave_to_its_streams(work, case, lost, options):
    run = hold(work, case, options=options)
    assert kinds(run) == (lost, NONE, NONE)
    assert run.stdout == work.run(program("leaks/odd_holders"), case).stdout


@pytest.mark.native
@pytest.mark.parametrize("case, lost", STREAMS)
def test_valgrind_agrees_about_those_buffers(work, case, lost):
    report = work.run(*VALGRIND, program("leaks/odd_holders"), case).stderr
    assert valgrind_figures(report)["lost"] == lost


@pytest.mark.parametrize("case, is_lost", [
    ("orphan_drops", True), ("grandchild_drops", True), ("both_descendants_lack_it", True),
    ("orphan_keeps", False), ("parent_waits", False),
    pytest.param("child_outruns_parent", True, marks=pytest.mark.native),
    pytest.param("another_thread_holds", False, marks=real_kernel)])
def test_an_orphan_answers_for_the_blocks_that_its_parent_left_it(work, case, is_lost):
    # The run lasts until the last descendant has closed its output.
    summaries = [section.summary for section in
                 work.preload(program("leaks/inherited"), case).log.sections]
    assert sorted(summary["lost"] for summary in summaries if summary["lost"] != NONE) == (
        [(40, 1), (100, 1)] if is_lost else [(40, 1)])
    assert sum(summary["indirect"][0] for summary in summaries) == (30 if is_lost else 0)


@pytest.mark.native
@pytest.mark.parametrize("flags", [[], ["--inhibit-cache", "--library-path", "/nowhere"]])
def test_a_program_that_is_started_through_the_loader_is_scanned(work, flags):
    shapes = program("leaks/shapes")
    loader = re.search(r"interpreter: (.*)]", work.run("readelf", "-l", shapes).stdout)[1]
    run = work.preload(loader, *flags, shapes, "plain")
    assert kinds(run) == ((40, 1), NONE, NONE) and f"command: {shapes} plain\n" in run.log
