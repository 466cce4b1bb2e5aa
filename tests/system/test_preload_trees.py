"""A family of processes shares one log, in which each answers for its own blocks, once."""
import re

import pytest

from support import LIBRARY, Log
from support.host import NONE, assert_loses, host, preload, real_kernel

PARENT = (40, 1)
CHILD = (100, 1)


def losses(run):
    assert (run.status, run.stdout, run.stderr) == (0, "", "")
    for summary in run.log.summaries:
        assert_loses(summary, summary["lost"])
    return sorted(summary["lost"] for summary in run.log.summaries if summary["lost"] != NONE)


@pytest.mark.parametrize("case", ["leaky_children", "children_among_busy_threads"])
def test_sections_are_whole_and_name_their_parent(work, case):
    run = preload(work, "trees", case, 30, options="names=never")
    assert losses(run) == [PARENT] + 30 * [CHILD]
    for section in run.log.sections[:-1]:
        title, = re.findall(r"(?m)^== .*", section.text)
        assert f"pid {section.summary['pid']}, forked from {run.pid}:" in title
        assert f"command: {host('trees')} {case} 30\n" in section


@pytest.mark.parametrize("case", [
    "child_of_a_holding_thread", "child_forked_by_a_thread", "child_uses_inherited_blocks",
    "by_forking_twice",
    *(pytest.param(case, marks=pytest.mark.native)
      for case in ["by_fork_and_exec", "by_vfork", "by_posix_spawn"])])
def test_each_leak_is_reported_once(work, case):
    assert losses(preload(work, "trees", case)) == [PARENT, CHILD]


def test_a_daemon_reports_what_its_parent_lost(work):
    lost = losses(preload(work, "trees", "by_daemon"))
    assert [sum(column) for column in zip(*lost)] == [140, 2]


@pytest.mark.native
def test_a_relative_preload_reaches_a_child_in_another_directory(work):
    (work / "here.so").symlink_to(LIBRARY)
    run = preload(work, "trees", "by_popen", library="./here.so")
    assert (run.status, run.stderr) == (0, "")
    assert {PARENT, CHILD} <= {summary["lost"] for summary in run.log.summaries}


@real_kernel
def test_a_child_that_shares_its_parents_memory_leaves_the_report_to_it(work):
    run = preload(work, "trees", "vfork_children_that_fail")
    assert losses(run) == [PARENT]
    assert run.log.summary["pid"] == run.pid


def test_errors_are_not_inherited_and_do_not_silence_the_childs_own(work):
    log = preload(work, "trees", "children_after_an_error").log
    assert sorted(summary["errors"] for summary in log.summaries) == [0, 1, 1]
    assert len({error.fields["pid"] for error in log.errors}) == 2


def test_damage_from_before_the_fork_is_reported_once(work):
    assert preload(work, "trees", "children_after_an_overflow", 3).log.error.kind == "overflow"


def test_clean_descendants_take_little_room(work):
    run = preload(work, "trees", "clean_children", 20)
    assert losses(run) == [PARENT]
    children = run.log.sections[:-1]
    assert len(children) == 20 and all(child.text.count("\n") <= 4 for child in children)


def test_a_log_for_each_process(work):
    run = preload(work, "trees", "leaky_children", 3, options="log=run.%p.log")
    assert len(run.logs) == 4
    for path in run.logs:
        assert path.name == f"run.{Log.read(path).summary['pid']}.log"


@real_kernel
def test_equal_pids_in_separate_namespaces(work):
    run = preload(work, "trees", "children_with_equal_pids")
    assert losses(run) == [PARENT] + 3 * [CHILD]
    assert [summary["pid"] for summary in run.log.summaries].count(1) == 3


def test_the_program_cannot_notice_the_process_that_names_frames(work):
    run = preload(work, "trees", "watch_for_children")
    assert (run.status, run.stdout, run.log.summary["errors"]) == (0, "", 1)


def test_forks_can_be_left_out(work):
    run = preload(work, "trees", "leaky_children", 3, options="forks=off")
    assert losses(run) == [PARENT] and len(run.log.summaries) == 1


@pytest.mark.native
def test_a_fork_that_is_left_out_reports_after_exec(work):
    run = preload(work, "trees", "by_fork_and_exec", options="forks=off")
    assert losses(run) == [PARENT, CHILD] and len(run.log.summaries) == 2


def test_a_childs_status_never_changes(work):
    """The parent asserts that each child exited with 0."""
    run = preload(work, "trees", "leaky_children", 3, options="exitcode=23")
    assert (run.status, run.stderr) == (23, "")


@pytest.mark.native
class TestMake:
    @pytest.fixture
    def make(self, work):
        jobs = " ".join(f"job{number}" for number in range(12))
        (work / "Makefile").write_text(
            f"all: {jobs}\njob%:\n\t@cd / && {host('trees')} $(CASE) && echo $@\n")

        def run(case, options):
            result = work.preload("make", "-j4", f"CASE={case}", options="names=never:" + options)
            assert (sorted(result.stdout.split()), result.stderr) == (sorted(jobs.split()), "")
            return result
        return run

    def test_one_log_holds_the_whole_build(self, make):
        run = make("leaky", "")
        programs = [summary["program"] for summary in run.log.summaries]
        assert (run.status, programs.count("trees"), programs[-1]) == (0, 12, "make")

    @pytest.mark.parametrize("case, status", [("leaky", 23), ("clean", 0)])
    def test_chosen_programs_alone_report_and_decide_the_status(self, make, case, status):
        run = make(case, "programs=other+tre?s:exitcode=23")
        assert run.status == status
        assert [summary["program"] for summary in run.log.summaries] == 12 * ["trees"]
