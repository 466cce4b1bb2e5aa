"""Guard pages: the stray access is caught at its instruction, and nothing else changes."""
import re
import signal
from pathlib import Path

import pytest

from support import EMULATOR, SOURCE, Log, program

CRASHED = -signal.SIGSEGV
RELEASES = {"malloc": "free", "calloc": "free", "realloc-grown": "free", "realloc-nudged": "free",
            "realloc-shrunk": "free", "memalign": "free", "posix_memalign": "free",
            "new": "delete", "new[]": "delete[]", "new-aligned": "delete-aligned"}
CROWD = "guard=size/7001"
MAPPING_LIMIT = int(Path("/proc/sys/vm/max_map_count").read_text())

both_accesses = pytest.mark.parametrize("access", ["read", "write"])
both_sides = pytest.mark.parametrize("side", ["end", "start"])


@pytest.fixture
def run(work):
    def start(name, *arguments, options):
        return work.preload(program(f"guard/{name}"), *arguments, options=f"names=never:{options}")
    return start


@pytest.fixture
def touch(run):
    def start(size, offset, access="write", when="live", entry="malloc", options="guard=all"):
        return run("touch", entry, RELEASES[entry], size, offset, access, when, options=options)
    return start


def caught(result, kind, status=CRASHED, **fields):
    """The run's one error, which a guard page caught in the function `culprit`."""
    error = result.log.error
    assert (error.kind, result.status) == (kind, status)
    assert {key: error.fields.get(key) for key in fields} == fields
    assert error.stack("made by").functions[0] == "culprit"
    assert "run again" not in error
    assert result.log.summary["errors"] == 1
    return error


def assert_clean(result):
    assert (result.status, result.stderr, result.log.errors) == (0, "", [])


def guard_counts(result):
    """How many blocks were guarded, and how many fell back to walls."""
    assert result.log.summaries
    line = re.search(r"guarded +([\d,]+) blocks?; ([\d,]+) more", result.log.text)
    return tuple(int(count.replace(",", "")) for count in line.groups()) if line else (0, 0)


def printed_option(result):
    return re.search(r"run again with the option (\S+)", result.log.error.text)[1]


def line_of(name, comment):
    lines = (SOURCE / "tests/programs/guard" / name).read_text().splitlines()
    return 1 + [line.endswith(f"// {comment}") for line in lines].index(True)


class TestCatching:
    @pytest.mark.parametrize("entry", RELEASES)
    @pytest.mark.parametrize("size", [256, 4096, 1 << 20])
    def test_the_first_byte_past_the_end(self, touch, entry, size):
        error = caught(touch(size, size, entry=entry), "overflow", size=size, offset=size)
        assert error.stack("made by").functions[:2] == ["culprit", "main"]
        assert error.stack("allocated by").functions[:2] == ["obtain", "main"]

    @both_accesses
    @pytest.mark.parametrize("offset", [64, 4000])
    def test_past_the_end(self, touch, access, offset):
        caught(touch(64, offset, access), "overflow", size=64, offset=offset)

    def test_an_empty_block(self, touch):
        caught(touch(0, 0, "read"), "overflow", size=0, offset=0)

    @both_accesses
    @pytest.mark.parametrize("size, offset", [(13, -1), (64, -4000), (1 << 20, -1)])
    def test_before_the_start(self, touch, access, size, offset):
        result = touch(size, offset, access, options="guard=all:guard_side=start")
        caught(result, "underflow", size=size, offset=offset)

    @both_accesses
    @both_sides
    @pytest.mark.parametrize("size, when", [(13, "freed"), (1 << 20, "freed"), (64, "moved")])
    def test_after_free(self, touch, access, side, size, when):
        result = touch(size, size - 1, access, when, options=f"guard=all:guard_side={side}")
        error = caught(result, "use-after-free", size=size, offset=size - 1)
        assert error.stack("freed by").functions[:3] == ["release", "discard_inner", "discard"]
        assert error.stack("allocated by").functions[0] == "obtain"

    def test_long_after_free(self, run):
        result = run("crowd", "read_long_after_free", options=CROWD)
        assert (result.status, result.log.error.kind) == (CRASHED, "use-after-free")

    @both_sides
    @pytest.mark.parametrize("size, offset", [(1, 0), (13, 12), (4096, 0), (4096, 4095)])
    def test_within_the_block_is_clean(self, touch, side, size, offset):
        result = touch(size, offset, options=f"guard=all:guard_side={side}")
        assert_clean(result)
        assert result.stdout == "survived\n" and guard_counts(result)[0] > 0

    def test_a_read_goes_unseen_without_a_guard(self, touch):
        assert_clean(touch(64, 64, "read", options=""))

    def test_without_walls_or_fills(self, touch):
        caught(touch(64, 64, options="guard=all:walls=off:fill=off:quarantine=0"), "overflow")

    def test_a_double_free_is_still_refused(self, run):
        result = run("crowd", "freed_twice", options=CROWD)
        assert (result.status, result.log.error.kind) == (0, "double-free")


class TestSlack:
    @pytest.mark.parametrize("size, offset, side, kind", [
        (13, 13, "end", "overflow"), (13, 15, "end", "overflow"), (13, -1, "end", "underflow"),
        (4096, -1, "end", "underflow"), (13, 13, "start", "overflow"),
        (4096, 4096, "start", "overflow")])
    def test_what_the_page_cannot_cover_has_a_wall(self, touch, size, offset, side, kind):
        result = touch(size, offset, options=f"guard=all:guard_side={side}")
        error = result.log.error
        assert (result.status, error.kind, error.fields["offset"]) == (0, kind, offset)
        assert error.stack("found by").functions[0] == "release"

    @pytest.mark.parametrize("alignment, first", [(1, 13), (2, 14), (4, 16), (16, 16)])
    def test_less_alignment_leaves_less(self, touch, alignment, first):
        options = f"guard=size/13:guard_align={alignment}"
        caught(touch(13, first, "read", options=options), "overflow", offset=first)
        assert_clean(touch(13, first - 1, "read", options=options))


class TestThePrintedOption:
    @pytest.mark.parametrize("entry", ["malloc", "realloc-nudged", "new[]"])
    @pytest.mark.parametrize("size, offset, when, kind", [
        (13, 13, "live", "overflow"), (24, 24, "live", "overflow"), (64, 64, "live", "overflow"),
        (100001, 100001, "live", "overflow"), (24, -1, "live", "underflow"),
        (24, 8, "freed", "use-after-free")])
    def test_it_stops_the_next_run_at_the_write(self, touch, entry, size, offset, when, kind):
        first = touch(size, offset, "write", when, entry, options="")
        assert first.status == 0
        second = touch(size, offset, "write", when, entry, options=printed_option(first))
        caught(second, kind, size=size, offset=offset)
        assert guard_counts(second) == (1, 0)

    @pytest.mark.names
    def test_it_leads_to_the_line(self, work):
        first = work.preload(program("guard/roster"))
        assert (first.status, first.stdout) == (0, "dragonflys\n")
        assert "make_plural" not in first.log
        second = work.preload(program("guard/roster"), options=printed_option(first))
        frame = second.log.error.stack("made by").frames[0]
        assert (frame.function, frame.line) == ("make_plural", line_of("roster.c", "the overrun"))
        assert guard_counts(second) == (1, 0)

    @pytest.mark.names
    def test_a_read_under_the_command(self, work):
        result = work.puddle("run", "--output", "out", "--guard", "size/64", "--",
                             program("guard/touch"), "malloc", "free", 64, 0, "read", "freed")
        assert result.status in (CRASHED, 128 + signal.SIGSEGV)
        error = Log(work.puddle("report", "out").stdout).error
        assert error.kind == "use-after-free"
        assert error.stack("made by").frames[0].line == line_of("touch.cpp", "the read")


class TestChoosing:
    @pytest.mark.parametrize("choice, count", [
        ("off", 0), ("size/7002", 20), ("size/7002-7003", 40), ("size/7001-", 60),
        ("size/7004-1M", 0), ("site/0123456789abcdef", 0)])
    def test_by_size(self, run, choice, count):
        assert guard_counts(run("crowd", "assorted", options=f"guard={choice}")) == (count, 0)

    def test_by_site(self, run):
        log = run("crowd", "assorted", options="").log
        one, other = {"site/" + re.search(r"site (\w{16})", stack.heading)[1]
                      for stack in log.stacks if stack.functions[0] == "obtain"}
        for choice, count in [(one, 30), (f"{one}+{other}", 60), (f"{one}+size/7001", 10)]:
            assert guard_counts(run("crowd", "assorted", options=f"guard={choice}")) == (count, 0)

    @pytest.mark.parametrize("choice, expected", [
        ("size/7001+sample/50", 200), ("size/7001-7002+sample/10", 2000)])
    def test_by_sample(self, run, choice, expected):
        guarded, _ = guard_counts(run("crowd", "some", options=f"guard={choice}"))
        assert 0.6 * expected < guarded < 1.4 * expected


class TestTheProgramIsUnharmed:
    @both_sides
    def test_every_call_among_threads_and_forks(self, run, side):
        result = run("crowd", "threads_and_forks", options=f"guard=all:guard_side={side}")
        assert_clean(result)
        assert guard_counts(result)[0] > 1500

    @pytest.mark.parametrize("options", ["", "guard=all", "guard=all:guard_side=start"])
    def test_leak_verdicts(self, run, options):
        summary = run("crowd", "reachability", options=options).log.summary
        assert (summary["lost"], summary["indirect"]) == ((40, 1), (7001, 1))

    @pytest.mark.native
    def test_a_stock_program(self, work):
        script = "my %h = map { $_ => 'x' x $_ } 1..2000; print length join '', values %h"
        result = work.preload("perl", "-e", script, options="guard=all:names=never")
        assert_clean(result)
        assert result.stdout == "2001000"


@pytest.mark.skipif(bool(EMULATOR), reason="the emulator's own mappings count, unseen")
class TestTheMappingLimit:
    def test_freed_blocks_give_their_mappings_back(self, run):
        assert guard_counts(run("crowd", "churn", options=CROWD)) == (80000, 0)

    @pytest.mark.parametrize("case, earlier", [
        pytest.param("blocks_reach_the_limit", 0, marks=pytest.mark.skipif(
            MAPPING_LIMIT > 1 << 17, reason="reaching this machine's limit takes gigabytes")),
        ("the_program_nears_the_limit", 1)])
    def test_near_it_blocks_get_walls_and_are_counted(self, run, case, earlier):
        result = run("crowd", case, options=CROWD)
        assert (result.status, result.stderr) == (0, "")
        guarded, fallbacks = guard_counts(result)
        assert guarded > 0 and fallbacks > 0
        assert guarded + fallbacks == int(result.stdout) + earlier
        assert result.log.error.kind == "overflow"


class TestOwnHandlers:
    @pytest.mark.parametrize("case", ["own_mapping", "own_heap_page"])
    def test_the_programs_faults_reach_only_its_handler(self, run, case):
        result = run("handlers", case, options="guard=all")
        assert_clean(result)
        assert result.stdout == "3 faults handled\n"

    @pytest.mark.parametrize("case", [
        "overrun_with_a_handler", "overrun_with_a_handler_that_returns", "overrun_while_ignoring",
        "overrun_on_a_small_stack"])
    def test_a_guard_fault_is_logged_and_fatal_regardless(self, run, case):
        caught(run("handlers", case, options="guard=all"), "overflow", size=64, offset=64)

    def test_another_crash_is_not_blamed_on_a_block(self, run):
        result = run("handlers", "null_pointer", options="guard=all")
        assert (result.status, result.log.errors) == (CRASHED, [])
        assert result.log.summary["ending"] == "signal"
