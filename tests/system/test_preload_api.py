"""puddle.h, in programs that link the library and in ones that only may have it preloaded."""
import re
import signal

import pytest

from support import SOURCE, Log, program
from support.log import parse_fields

both_modes = pytest.mark.parametrize("mode", ["mode=debug", "mode=fast"])
every_setting = pytest.mark.parametrize("options", [
    "mode=debug", "mode=fast", "walls=off:quarantine=0", "guard=sample/20"])


@pytest.fixture
def linked(work):
    """Runs a program that links the library, with no preload. It must pass its own assertions."""
    def run(name, *arguments, options="", status=0):
        result = work.run(program(f"api/{name}"), *arguments,
                          env={"PUDDLE_OPTIONS": f"names=never:{options}"})
        assert result.status == status, result.stderr
        return result
    return run


def assert_clean(log):
    assert log.errors == [] and log.summaries
    for summary in log.summaries:
        assert summary["errors"] == 0
        assert summary["lost"] == ("unmeasured" if summary.get("mode") == "fast" else (0, 0))


class TestPools:
    @every_setting
    @pytest.mark.parametrize("case", [
        "sizes", "walk_sees_only_its_live_items", "visitors_free", "destroy_releases_everything",
        "many_at_once", "realloc_leaves_the_pool", "threads", "forked"])
    def test_correct_use(self, linked, case, options):
        assert_clean(linked("pools", case, options=options).log)

    def test_in_fast_mode_items_lie_side_by_side(self, linked):
        assert int(linked("pools", "adjacency", options="mode=fast").stdout) >= 99
        assert int(linked("pools", "adjacency").stdout) == 0

    @pytest.mark.parametrize("mode", ["mode=debug", "mode=fast", "guard=all"])
    def test_reports_list_them_by_name_even_when_destroyed(self, linked, mode):
        table = linked("pools", "listed", options=mode).log.text.partition("Named pools")[2]
        seven, five = ("", "") if mode == "mode=fast" else ("7 +", "5 +")  # the calls
        assert re.search(rf"(?m)^ +40 +{seven}0 +0 B .* tokens \(destroyed\)$", table), table
        assert re.search(rf"(?m)^ +24 +{five}5 +120 B .* sprites$", table), table

    @pytest.mark.parametrize("options", ["", "guard=all"])
    def test_items_that_only_the_pool_knows_are_not_lost(self, linked, options):
        assert_clean(linked("pools", "held_by_the_pool", options=options).log)

    def test_destroy_checks_the_walls(self, linked):
        error = linked("pools", "overrun").log.error
        assert (error.kind, error.fields["size"], error.fields["offset"]) == ("overflow", 24, 24)
        assert error.stack("found by puddle_pool_destroy")
        assert error.stack("allocated by puddle_pool_alloc").functions[0] == "new_item"

    @pytest.mark.parametrize("case, kind", [
        ("overrun", "overflow"), ("written_after_destroy", "use-after-free")])
    def test_the_printed_guard_option_works_for_an_item(self, linked, case, kind):
        option = re.search(r"the option (\S+)", linked("pools", case).log.text)[1]
        error = linked("pools", case, options=option, status=-signal.SIGSEGV).log.error
        assert error.kind == kind and error.stack("made by")

    @both_modes
    @pytest.mark.parametrize("case, kinds", [
        ("freed_twice", ["double-free"]), ("freed_after_destroy", ["double-free", "invalid-free"])])
    def test_bad_frees_are_refused(self, linked, mode, case, kinds):
        assert linked("pools", case, options=mode).log.error.kind in kinds


class TestMarks:
    CASES = {
        "nested": {10: "[Outer/run]", 20: "[Outer/run][Inner/step]", 30: "[Outer/run]", 40: ""},
        "same_stack": {10: "[Loop/a]", 11: "[Loop/b]", 12: "[Loop/c]"},
        "per_thread": {10: "[Worker/run]", 20: "", 30: "[Main/wait]"},
        "deep": {10: "[A/b]" * 63 + "[...]", 20: "[A/b]"},
        "too_long": {10: "[A/b][...]", 20: "[A/b]"},
    }

    @pytest.mark.parametrize("case", CASES)
    def test_leaks_carry_the_marks_around_them(self, linked, case):
        log = linked("marks", case).log
        entries = re.findall(r"(\d+) bytes in 1 block.*\n.*site \w+(?:, mark (.*))?:",
                             log.text.partition("Still reachable")[0])
        assert {int(size): mark for size, mark in entries} == self.CASES[case]
        assert log.errors == []

    @pytest.mark.parametrize("case", CASES)
    def test_in_fast_mode_they_are_harmless(self, linked, case):
        assert_clean(linked("marks", case, options="mode=fast").log)

    def test_errors_carry_them(self, linked):
        assert "[Parser/read]" in linked("marks", "overrun").log.error.stack("allocated by").heading

    @pytest.mark.names
    def test_they_group_a_report(self, work):
        assert work.puddle("run", "--output", "out", program("api/marks"), "nested").status == 0
        text = work.puddle("report", "--by-mark", "out").stdout
        assert re.search(r"(?m)^ +40 .*Outer/run", text), text
        assert re.search(r"(?m)^ +20 .*Inner/step", text), text


class TestReserve:
    @pytest.mark.parametrize("options", [
        "mode=debug", "mode=fast", "walls=off", "guard=all", "guard=all:guard_side=start"])
    @pytest.mark.parametrize("size, capacity", [
        (0, 1), (10, 10), (10, 100), (100, 5000), (1, 65536), (70000, 300000), (16, 5 << 20)])
    def test_it_never_moves_within_its_capacity(self, linked, options, size, capacity):
        assert_clean(linked("reserve", size, capacity, options=options).log)

    @pytest.mark.parametrize("capacity", [1000, 1 << 20])
    @pytest.mark.parametrize("now", [5, 10, 501, 1000])
    def test_the_wall_follows_the_size(self, linked, capacity, now):
        error = linked("reserve", 10, capacity, now).log.error
        assert (error.kind, error.fields["size"], error.fields["offset"]) == ("overflow", now, now)
        assert "run again" not in error and "no guard page can follow" in error


class TestChecks:
    def test_walls_are_checked_now_and_each_damage_counts_once(self, linked):
        result = linked("checks", "walls")
        assert result.stdout == "0 2 0\n"
        assert sorted(error.kind for error in result.log.errors) == ["overflow", "write-after-free"]
        assert result.log.summary["errors"] == 2

    def test_a_clean_scan_logs_nothing(self, linked):
        result = linked("checks", "no_leaks")
        assert (result.stdout, len(result.log.summaries)) == ("0\n", 1)

    def test_leaks_are_counted_and_logged_now(self, linked):
        result = linked("checks", "leaks")
        assert result.stdout == "0 2 4\n"
        assert [(summary.get("ending"), summary["lost"]) for summary in result.log.summaries] == [
            ("running", (40, 1)), ("running", (80, 2)), (None, (80, 2))]

    @pytest.mark.parametrize("case, options", [
        ("walls", "mode=fast"), ("walls", "walls=off:fill=off"), ("leaks", "mode=fast")])
    def test_what_cannot_be_checked_never_reads_as_clean(self, linked, case, options):
        assert linked("checks", case, options=options).stdout == "-1 -1 -1\n"

    def test_from_many_threads_at_once(self, linked):
        assert_clean(linked("checks", "from_many_threads").log)

    def test_an_ignored_block_and_what_it_holds_are_no_leak(self, linked):
        result = linked("checks", "ignored")
        assert (result.stdout, result.log.summary["indirect"]) == ("0\n", (0, 0))
        assert_clean(result.log)

    def test_ignoring_ends_with_the_block(self, linked):
        summary = linked("checks", "ignored_then_freed", options="quarantine=0").log.summary
        assert (summary["lost"], summary["indirect"]) == ((40, 1), (100, 1))

    @both_modes
    def test_a_snapshot_is_saved_or_says_why_not(self, linked, work, mode):
        assert linked("checks", "snapshot", options=mode).stdout == "0 -1 ENOENT\n"
        assert (work / "now.snapshot").stat().st_size > 0

    @pytest.mark.names
    def test_a_snapshot_holds_that_moments_leaks(self, linked, work):
        assert linked("checks", "snapshot").log.summary["lost"] == (80, 2)
        assert Log(work.puddle("report", "now.snapshot").stdout).summary["lost"] == (40, 1)

    @both_modes
    def test_statistics(self, linked, mode):
        assert parse_fields(linked("checks", "stats", options=mode).stdout) == {
            "allocations": 3, "frees": 2, "allocated_bytes": 3000040, "live_blocks": 1,
            "live_bytes": 30, "errors": 1, "peak": 3000000}


class TestMisuse:
    CALLS = {
        "pool_without_a_name": "pool_create", "pool_of_empty_items": "pool_create",
        "pool_of_huge_items": "pool_create", "alloc_from_null": "pool_alloc",
        "alloc_from_a_stranger": "pool_alloc", "alloc_after_destroy": "pool_alloc",
        "walk_after_destroy": "pool_each", "walk_without_a_visitor": "pool_each",
        "destroy_twice": "pool_destroy", "pop_without_a_push": "mark_pop",
        "mark_without_a_name": "mark_push", "reserve_less_than_the_size": "reserve",
        "ignore_a_stranger": "ignore", "snapshot_without_a_path": "snapshot",
    }

    @both_modes
    @pytest.mark.parametrize("case", CALLS)
    def test_it_is_logged_with_the_call_and_its_caller(self, linked, mode, case):
        log = linked("misuse", case, options=mode).log
        assert (log.error.kind, log.summary["errors"]) == ("api-misuse", 1)
        assert f"puddle_{self.CALLS[case]}" in log.error
        assert log.error.stack("found by").functions[0] == case

    @both_modes
    def test_null_and_exhaustion_are_no_misuse(self, linked, mode):
        assert_clean(linked("misuse", "none", options=mode).log)

    @pytest.mark.parametrize("options, status", [
        ("exitcode=23", 23), ("on_error=abort", -signal.SIGABRT)])
    def test_it_counts_like_any_other_error(self, work, options, status):
        result = work.run(program("api/misuse"), "destroy_twice", env={"PUDDLE_OPTIONS": options})
        assert (result.status, result.log.error.kind) == (status, "api-misuse")


class TestOptional:
    ABSENT = dict(present=0, visited=0, walls=-1, leaks=-1, snapshot=-1, counted=0)
    PRESENT = dict(present=1, visited=1, walls=0, leaks=0, snapshot=0, counted=1)
    every_build = pytest.mark.parametrize("build", ["", "_fixed", "_cpp", "_cpp_fixed"])

    @every_build
    def test_without_puddle(self, work, build):
        result = work.run(program(f"api/optional{build}"))
        assert (result.status, parse_fields(result.stdout), result.logs) == (0, self.ABSENT, [])

    @every_build
    def test_preloaded(self, work, build):
        result = work.preload(program(f"api/optional{build}"))
        assert (result.status, parse_fields(result.stdout)) == (0, self.PRESENT)
        assert (result.log.summary["lost"], result.log.errors) == ((40, 1), [])
        assert result.log.stack("[Optional/main]").functions[0] == "main"

    def test_a_program_with_its_own_malloc_keeps_to_it(self, work):
        result = work.preload(program("api/optional_own_malloc"))
        assert (result.status, parse_fields(result.stdout)) == (0, self.ABSENT)

    def test_without_puddle_a_walk_fails_loudly(self, work):
        result = work.run(program("api/optional"), "walk-regardless")
        assert result.status == -signal.SIGABRT and "puddle_pool_each needs" in result.stderr

    @pytest.mark.native
    @pytest.mark.parametrize("compiler, flags", [
        ("cc", "-std=c89 -Wstrict-prototypes"), ("cc", "-std=c17"), ("c++", "-xc++ -std=c++98"),
        ("c++", "-xc++ -std=c++17 -Wold-style-cast -Wcast-qual")])
    def test_it_compiles_in_a_strict_project(self, work, compiler, flags):
        result = work.run(compiler, *flags.split(), "-pedantic", "-Wall", "-Wextra", "-Wconversion",
                          "-fsyntax-only", "-I", SOURCE / "include",
                          SOURCE / "tests/programs/api/optional.c")
        assert (result.status, result.stderr) == (0, "")
