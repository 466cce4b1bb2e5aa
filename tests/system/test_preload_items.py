"""The items of a program's own pools, told through puddle.h or Valgrind's client requests."""
import json

import pytest

from support import EMULATOR, program
from support.valgrind import VALGRIND, valgrind_figures

ON = "annotations=on"
NONE = (0, 0)
ARENA_SIZE = 65536
REQUESTS = program("items/requests")

every_home = pytest.mark.parametrize("home", ["heap", "mapping", "global"])
natively = pytest.mark.skipif(bool(EMULATOR), reason="it needs the host's own processor")


@pytest.fixture(params=[("pools", ""), ("annotated", ON)], ids=["puddle.h", "requests"])
def pool(request, work):
    """Runs a case of pools.c, which must pass its own assertions, and gives its log."""
    def run(case, home="heap", options=""):
        name, needed = request.param
        result = work.preload(program(f"items/{name}"), case, home,
                              options=f"names=never:{needed}:{options}")
        assert result.status == 0, result.stderr
        return result.log
    return run


def requests(work, *arguments, options=ON):
    result = work.preload(REQUESTS, *arguments, options=f"names=never:{options}")
    assert result.status == 0, result.stderr
    return result


def losses(log):
    assert log.errors == []
    return log.summary["lost"], log.summary["indirect"]


def report_of(work, *argv, flags=()):
    work.puddle("run", "--output", "out", "--annotations", "on", *flags, "--", *argv)
    return json.loads(work.puddle("report", "--format", "json", "out").stdout)


class TestKinds:
    @every_home
    @pytest.mark.parametrize("mode", ["mode=debug", "mode=watch"])
    def test_each_kind_with_its_stack(self, pool, home, mode):
        log = pool("kinds", home, mode)
        assert losses(log) == ((100, 1), (50, 2))
        assert log.summary["possible"] == (48, 1)
        assert ["take", "kinds"] in [stack.functions[:2] for stack in log.stacks]

    @every_home
    @pytest.mark.parametrize("case, lost, indirect", [
        ("cycle", (24, 1), (24, 1)),
        ("stale_pointer", (77, 1), NONE),
        ("stale_pointer_beside_reuse", (77, 1), NONE),
        ("resized", (120, 1), (5, 1)),
        ("empty_item", (0, 1), NONE),
        ("nested", (16, 1), NONE),
        ("ignored", (16, 1), NONE),
        ("arena_reset", (59, 2), NONE),
        ("free_list", NONE, NONE)])
    def test_shapes(self, pool, home, case, lost, indirect):
        assert losses(pool(case, home)) == (lost, indirect)

    def test_a_lost_pool_is_reported_by_its_items(self, pool):
        assert losses(pool("whole_pool_lost")) == ((40, 1), NONE)

    @pytest.mark.parametrize("home", ["heap", "mapping"])
    def test_items_go_with_their_memory(self, pool, home):
        log = pool("released_after_its_memory", home)
        assert losses(log) == (NONE, NONE) and log.summary["reachable"] == NONE

    def test_realloc_in_place_keeps_the_items_that_remain(self, pool):
        assert losses(pool("block_shrinks")) == ((40, 1), NONE)

    @every_home
    def test_a_fork_child_answers_only_for_its_own(self, pool, home):
        assert [summary["lost"] for summary in pool("forked", home).summaries] == [(56, 1), (40, 1)]

    @every_home
    def test_threads(self, pool, home):
        log = pool("threads", home)
        assert log.errors == [] and log.summaries[-1]["lost"] == (40, 4)

    def test_fast_mode_claims_nothing(self, pool):
        assert pool("kinds", options="mode=fast").summary["lost"] == "unmeasured"


class TestTotals:
    def test_bytes_in_a_block_count_once(self, pool):
        summary = pool("kinds").summary
        kinds = [summary[kind][0] for kind in ["lost", "indirect", "possible", "reachable"]]
        assert sum(kinds) == summary["peak"] == ARENA_SIZE + 1030

    def test_whatever_is_said_about_them(self, pool):
        assert losses(pool("counted_once")) == (NONE, NONE)

    def test_other_items_count_by_themselves(self, pool):
        assert pool("kinds", "global").summary["reachable"] == (72 + 88 + 1000, 3)


class TestMistakes:
    @every_home
    def test_a_second_release(self, pool, home):
        error = pool("released_twice", home).error
        assert (error.kind, error.fields["size"]) == ("double-free", 32)
        assert error.stack("allocated by").functions[0] == "take"
        assert error.stack("freed by").functions[0] == "give_back"
        assert error.stack("found by").functions[0] == "give_back"

    def test_a_release_inside_an_item_is_refused(self, pool):
        log = pool("released_inside", "global")
        assert (log.error.kind, log.error.fields["offset"]) == ("invalid-free", 8)
        assert log.summary["reachable"] == (32, 1)

    @pytest.mark.parametrize("case, kind, words", [
        ("released_unknown", "invalid-free", "no item starts there"),
        ("too_large", "api-misuse", "past the end of its block")])
    def test_others(self, pool, case, kind, words):
        error = pool(case).error
        assert error.kind == kind and words in " ".join(error.text.split())

    @pytest.mark.parametrize("case, kind, words", [
        ("wrong_pool", "invalid-free", "an item of another pool"),
        ("no_such_pool", "api-misuse", "a client request was misused")])
    def test_with_mempools(self, work, case, kind, words):
        error = requests(work, case).log.error
        assert error.kind == kind and words in error


MEMPOOL_CASES = {"freed_and_lost": (64, 1), "destroyed": (31, 2), "trimmed": (112, 3),
                 "moved": (56, 1), "changed": (72, 1), "metapool": (40, 1), "reused": (23, 2)}


class TestRequests:
    @pytest.mark.parametrize("case", MEMPOOL_CASES)
    def test_mempools(self, work, case):
        assert losses(requests(work, case).log) == (MEMPOOL_CASES[case], NONE)

    def test_answers(self, work):
        run = requests(work, "answers")
        assert run.stdout == "running=1 exists=1,0 other=41\n" and run.log.errors == []

    def test_they_are_left_alone_by_default(self, work):
        assert requests(work, "answers", options="").stdout == "running=0 exists=0,0 other=41\n"
        assert losses(requests(work, "freed_and_lost", options="").log) == (NONE, NONE)

    def test_leak_checks_and_counts(self, work):
        run = requests(work, "counts")
        assert run.stdout == "49 24 1 0, 2 1\n"
        assert run.log.summaries[0]["lost"] == (40, 1)

    def test_a_function_that_calls_nothing_keeps_its_values_and_its_stack(self, work):
        run = requests(work, "registers")
        assert run.stdout == work.run(REQUESTS, "registers").stdout
        assert losses(run.log) == ((272, 10), NONE)
        assert run.log.stacks[0].functions[:2] == ["mix_in_red_zone", "registers"]

    @pytest.mark.parametrize("name", ["pool_plugin.so", "unversioned_plugin.so"])
    @pytest.mark.parametrize("mode", ["mode=debug", "mode=watch"])
    def test_a_plugin_is_rewritten_before_its_constructors(self, work, name, mode):
        log = requests(work, "plugin", program(f"items/{name}"), options=f"{ON}:{mode}").log
        assert losses(log) == ((56, 1), NONE)
        assert log.stacks[0].functions[0] == "lose_in_plugin"

    def test_data_that_looks_like_a_request_stays(self, work):
        plugin = program("items/template_plugin.so")
        alone = work.run(REQUESTS, "plugin", plugin).stdout
        run = requests(work, "plugin", plugin)
        assert run.stdout == alone.replace(" 0", " 1") != alone
        assert "cannot be told from its data" in " ".join(run.log.text.split())

    @natively
    def test_code_that_cannot_be_changed_is_not_clean(self, work):
        work.skip_unless_permitted(REQUESTS, "forbidden")
        report = report_of(work, REQUESTS, "forbidden")
        assert report["outcome"] == "incomplete"
        assert "client requests in requests were not rewritten" in json.dumps(report)

    def test_requests_from_signal_handlers_do_no_harm(self, work):
        log = requests(work, "in_handlers").log
        assert losses(log) == (NONE, NONE)
        assert "some items could not be recorded" in " ".join(log.text.split())


@natively
@pytest.mark.parametrize("name, case", [
    *(("annotated", case) for case in ["kinds", "cycle", "stale_pointer", "whole_pool_lost"]),
    *(("requests", case) for case in ["freed_and_lost", "destroyed", "moved", "reused"])])
def test_valgrind_finds_the_same(work, name, case):
    argv = [program(f"items/{name}"), case]
    expected = valgrind_figures(work.run(*VALGRIND, *argv).stderr)
    log = work.preload(*argv, options=f"names=never:{ON}").log
    assert losses(log) == (expected["lost"], expected["indirect"])
