"""The options fail and heap_limit make each entry point fail as it really would."""
import re

import pytest

from support import LIBRARY, Log, program
from support.reports import read_json, write

CALLS = program("failing/calls")
OPERATORS = program("failing/operators")
FIRST = "fail=size/64K+nth/1"
every_mode = pytest.mark.parametrize("mode", ["debug", "watch", "fast"])


def failures(log):
    return re.findall(r"(?m)^failed: (.*)", log.text)


def failed_numbers(run):
    assert run.status == 0 and run.stdout.endswith("done\n"), run.stderr
    return [int(word) for word in run.stdout.split()[:-1]]


@every_mode
@pytest.mark.parametrize("call", ["malloc", "calloc", "realloc", "reallocarray", "memalign",
                                  "posix_memalign", "aligned_alloc", "valloc", "pvalloc",
                                  "reserve", "pool"])
def test_a_c_call_fails_by_its_own_convention(work, call, mode):
    choice = "fail=size/1000+nth/1" if call == "pool" else FIRST
    run = work.preload(CALLS, f"by_{call}", options=f"{choice}:mode={mode}:exitcode=23")
    assert (run.status, run.stderr) == (0, "")
    assert failures(run.log) == ["chosen count=1"]
    assert run.log.stack("asked by").functions[0] == f"by_{call}"
    assert run.log.summary["allocations"] == run.log.summary["frees"]


def expected_of_new(form, handler):
    failure = "null" if "nothrow" in form else "bad_alloc"
    return {"none": f"{failure} block ", "returns": "handler block block ",
            "throws": f"handler {failure} block "}[handler]


@pytest.mark.parametrize("mode", ["debug", "fast"])
@pytest.mark.parametrize("handler", ["none", "returns", "throws"])
@pytest.mark.parametrize("form", ["new", "array", "aligned", "array_aligned", "nothrow",
                                  "array_nothrow", "aligned_nothrow", "array_aligned_nothrow"])
def test_new_calls_the_handler_and_then_throws_or_gives_null(work, form, handler, mode):
    run = work.preload(OPERATORS, form, handler, options=f"{FIRST}:mode={mode}:exitcode=23")
    assert (run.status, run.stdout) == (0, expected_of_new(form, handler))
    assert failures(run.log) == ["chosen count=1"]


def test_new_still_throws_when_there_is_no_memory_for_the_exception(work):
    run = work.preload(OPERATORS, "new", "none", options="fail=size/100-64K")
    assert (run.status, run.stdout) == (0, "bad_alloc bad_alloc ")


@pytest.mark.native
@pytest.mark.parametrize("handler", ["none", "returns", "throws"])
@pytest.mark.parametrize("form", ["tc_new", "tc_newarray_aligned", "tc_new_nothrow", "tc_malloc",
                                  "mi_new", "mi_new_aligned_nothrow", "mi_zalloc", "mallocx"])
def test_another_allocators_calls_fail_too(work, form, handler):
    library = {"tc": "libtcmalloc_minimal.so.4", "mi": "libmimalloc.so.2",
               "ma": "libjemalloc.so.2"}[form[:2]]
    if work.run("true", env={"LD_PRELOAD": library}).stderr:
        pytest.skip(f"{library} is not installed")
    run = work.preload(OPERATORS, form, handler, options=FIRST, library=f"{LIBRARY} {library}")
    expected = expected_of_new(form, handler) if "new" in form else "null block "
    assert (run.status, run.stdout, run.log.errors) == (0, expected, [])
    assert failures(run.log) == ["chosen count=1"]


@every_mode
@pytest.mark.parametrize("choice, numbers", [
    ("nth/7", [7]), ("nth/198-", [198, 199, 200]), ("nth/-2", [1, 2]), ("nth/201", []),
    ("sample/60", [60, 120, 180]), ("sample/10+nth/3-4", [30, 40])])
def test_conditions_choose_the_calls(work, choice, numbers, mode):
    run = work.preload(CALLS, "series", options=f"fail=size/1000+{choice}:mode={mode}")
    assert failed_numbers(run) == numbers
    assert sum(int(line.split("=")[1]) for line in failures(run.log)) == len(numbers)


def late_site(work):
    log = work.preload(CALLS, "series", options="fail=size/1000+nth/150").log
    return re.search(r"asked by malloc, site (\w+)", log.text)[1]


@pytest.mark.parametrize("others", ["mode=debug", "mode=watch", "guard=size/1000"])
def test_a_site_is_told_from_others_with_its_caller(work, others):
    run = work.preload(CALLS, "series", options=f"fail=site/{late_site(work)}+nth/1-2:{others}")
    assert failed_numbers(run) == [101, 102]


def test_guard_and_fail_keep_their_own_sites(work):
    site = late_site(work)
    run = work.preload(CALLS, "series", options=f"guard=site/{site}+nth/1-7:fail=size/1000+nth/5")
    assert failed_numbers(run) == [5]
    assert re.search(r"guarded\s+7 ", run.log.text)


def test_fast_mode_refuses_a_site(work):
    run = work.preload(CALLS, "series", options=f"fail=site/{late_site(work)}:mode=fast")
    assert failed_numbers(run) == []
    assert "fail=site/ID needs mode=debug or mode=watch" in run.stderr + run.log.text


@every_mode
def test_the_limit_is_exact_and_frees_make_room(work, mode):
    run = work.preload(CALLS, "up_to_the_limit", options=f"heap_limit=1000000:mode={mode}")
    assert (run.status, run.stderr, run.log.summary["peak"]) == (0, "", 1000000)
    assert failures(run.log) == ["heap-limit count=1"] * 4
    assert run.log.stack("asked by malloc").functions[1] == "up_to_the_limit"


@every_mode
def test_threads_together_stop_at_the_limit(work, mode):
    run = work.preload(CALLS, "threads_up_to_the_limit", options=f"heap_limit=20M:mode={mode}")
    assert (20 << 20) - 1000 < int(run.stdout) <= 20 << 20


@pytest.mark.native
def test_a_clean_descendant_logs_its_failure_and_the_screen_shows_it(work):
    run = work.puddle("run", "-o", "out", "--fail", "size/1000+nth/3", CALLS, "in_child")
    assert failed_numbers(run) == [3]
    for text in (run.log, Log(run.stderr), Log(work.puddle("report", "out").stdout)):
        assert text.stack("asked by").functions[:2] == ["try_one", "series"]


@pytest.mark.native
@pytest.mark.names
def test_json_and_the_page_give_the_failure(work, page):
    work.puddle("run", "-o", "out", "--fail", "size/1000+nth/3-4", CALLS, "in_child")
    rows = read_json(work, work / "out")["odd_calls"]
    assert [(row["kind"], row["count"]) for row in rows] == [("chosen", 2)]
    page.open(write(work, "html", work / "out"))
    assert re.search(r"(?s)asked for 1000 bytes.*2 times.*try_one", page.text("#failures"))


@pytest.mark.native
@pytest.mark.parametrize("options", ["programs=other", "forks=off"])
def test_a_process_that_does_not_report_does_not_fail(work, options):
    run = work.preload(CALLS, "in_child", options=f"fail=size/1000:{options}")
    assert failed_numbers(run) == []


@pytest.mark.native
def test_two_processes_that_crash_of_it_keep_their_own_stacks(work):
    run = work.puddle("run", "-o", "out", "--programs", "careless", "--fail", "size/10", "sh", "-c",
                      '"$0" crashes; "$0" aborts', program("failing/careless"))
    assert "crashes" in Log(run.stderr).stack("killed by SIGSEGV").functions
    assert "aborts" in Log(run.stderr).stack("killed by SIGABRT").functions
