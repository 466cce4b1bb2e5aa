"""Python's frames are where Python's own tracebacks have them.

PUDDLE_TEST_PYTHONS may list more interpreters to try, separated by colons.
"""
import ast
import json
import os
import signal
import sys
import sysconfig

import pytest

from support import LIBRARY, SOURCE, program
from support.reports import read_json, record

SHAPES = SOURCE / "tests/system/inputs/python/shapes.py"
CALLS = program("python/calls_plugin.so")
PYTHONS = ["/usr/bin/python3", *filter(None, os.environ.get("PUDDLE_TEST_PYTHONS", "").split(":"))]
MALLOC = "import ctypes; malloc = ctypes.CDLL(None).malloc; malloc.restype = None\n"
FEW_SITES = ["--keep-sites", "1"]  # besides those that hold memory, which keeps reports quick

pytestmark = pytest.mark.skipif(not (3, 11) <= sys.version_info[:2] <= (3, 14),
                                reason="Puddle does not read this version of Python")


@pytest.fixture(params=PYTHONS)
def python(request):
    return request.param


def python_frames(report, site):
    frames = [report["frames"][index] for index in site["stack"]]
    return [[frame["symbols"][0][key] for key in ("name", "file", "line")]
            for frame in frames if frame["kind"] == "python"]


def site_of_size(report, size):
    sites = [site for site in report["sites"] if site["smallest"] == site["largest"] == size]
    assert sites, f"no site for {size} bytes"
    return sites[0]


def in_log(stack):
    return [(frame.function, frame.line) for frame in stack.frames if frame.kind == "python"]


def check_shapes(work, python, case, *flags, env=None):
    """Each stack that the script printed must have exactly the blocks that it printed for it."""
    run = work.puddle("run", "--quiet", "--output", work / "run", "--depth", "128", *FEW_SITES,
                      *flags, "--", python, "-SWignore", SHAPES, case, env=env)
    assert (run.status, run.stderr) == (0, "")
    report = read_json(work, work / "run")
    expected, found = {}, {}
    for size, stack in map(ast.literal_eval, run.stdout.splitlines()):
        expected[json.dumps(stack)] = expected.get(json.dumps(stack), 0) + size
    for site in report["sites"]:
        if site["live_blocks"] and 70000 < site["smallest"] <= site["largest"] < 73000:
            stack = json.dumps(python_frames(report, site))
            found[stack] = found.get(stack, 0) + site["allocated"]
    assert expected and found == expected


@pytest.mark.parametrize("case", ["lines", "through_native_code", "generators", "dying_code",
                                  "odd_names", "threads", "forked", "finalizing"])
def test_stacks_agree_with_python(work, python, case):
    check_shapes(work, python, case)


@pytest.mark.parametrize("allocator", ["malloc", "pymalloc", "malloc_debug"])
def test_code_at_a_reused_address_has_its_own_names(work, python, allocator):
    check_shapes(work, python, "reused_code", "--quarantine", "0", env={"PYTHONMALLOC": allocator})


def test_watch_mode_has_them_for_blocks_with_stacks(work, python):
    check_shapes(work, python, "reused_code", "--mode", "watch", "--stack-sample", "4K")


def test_a_deep_stack_keeps_its_inner_frames(work, python):
    report = read_json(work, record(work, python, SHAPES, "recursion", flags=["--depth", "40"]))
    deepest = site_of_size(report, 80000)
    names = [name for name, _, _ in python_frames(report, deepest)]
    assert deepest["is_cut"] and len(deepest["stack"]) == 40
    assert len(names) > 20 and set(names) == {"recursion"}


def test_each_frame_follows_the_native_one_that_runs_it(work, python):
    code = MALLOC + "def key(_): malloc(70000)\ndef outer(): sorted([1], key=key)\nouter()"
    report = read_json(work, record(work, python, "-c", code))
    frames = [report["frames"][index] for index in site_of_size(report, 70000)["stack"]]
    names = [frame["symbols"][-1]["name"] if frame["symbols"] else "" for frame in frames]
    key, outer = names.index("key"), names.index("outer")
    assert names[key - 1] == names[outer - 1] == "_PyEval_EvalFrameDefault"
    assert outer > key + 2 and names[outer + 1] == "<module>"


def test_a_subinterpreter_and_its_caller(work, python):
    code = """\
try: import _interpreters as module
except ImportError: import _xxsubinterpreters as module
other = module.create()
def host(code): module.run_string(other, code)
host("def guest(): return bytes(70000 - 33)\\nfor _ in range(9): guest()")"""
    report = read_json(work, record(work, python, "-c", code))
    sites = [site for site in report["sites"] if site["smallest"] == 70000]
    assert sum(site["allocations"] for site in sites) == 9
    for site in sites:
        assert [name for name, _, _ in python_frames(report, site)] == [
            "guest", "<module>", "host", "<module>"]


@pytest.mark.parametrize("options", ["", "guard=size/200-500"])
def test_daemon_threads_outlive_the_interpreter(work, python, options):
    code = f"""\
import ctypes, threading
calls = ctypes.CDLL("{CALLS}")
for _ in range(3): threading.Thread(target=lambda: calls.churn_for_ever(), daemon=True).start()
calls.wait_for_churning()"""
    run = work.preload(python, "-c", code, options=options)
    assert (run.status, run.log.summary["errors"]) == (0, 0)


def test_the_library_alone_names_them(work, python):
    alone = work / "libpuddle.so"
    alone.write_bytes(LIBRARY.read_bytes())
    run = work.preload(python, "-c", MALLOC + "def bad(): malloc(70000)\nbad()", library=alone)
    assert "from bad <string>:2" in run.log
    assert [("bad", 2), ("<module>", 3)] in map(in_log, run.log.stacks)


def test_an_error_has_them(work, python):
    code = f"import ctypes\ndef spill(): ctypes.CDLL('{CALLS}').overflow_block()\nspill()"
    for options in ("", "guard=size/24-24:guard_align=1"):
        error = work.preload(python, "-c", code, options=options).log.error
        assert list(map(in_log, error.stacks)) == [[("spill", 2), ("<module>", 3)]] * 2


def test_a_crash_has_them(work, python):
    run = work.preload(python, "-c", "import ctypes\ndef fall(): ctypes.memset(8, 0, 1)\nfall()")
    assert run.status == -signal.SIGSEGV
    assert in_log(run.log.stacks[0]) == [("fall", 2), ("<module>", 3)]


def test_they_survive_sigkill(work, python):
    code = MALLOC + "def bad(): malloc(70000)\nbad(); import os; os.kill(os.getpid(), 9)"
    report = read_json(work, record(work, python, "-c", code))
    assert site_of_size(report, 70000)["headline"] == "bad <string>:2"


def test_an_interpreter_that_is_loaded_restarted_and_unloaded(work):
    library = sysconfig.get_config_var("INSTSONAME")
    if work.run(program("python/embedding"), library, "").status != 0:
        pytest.skip("this Python has no shared library")
    code = "def guest(): return bytes(70000 - 33)\nfor _ in range(3): guest()"
    report = read_json(work, record(work, program("python/embedding"), library, code))
    sites = [site for site in report["sites"] if site["smallest"] == 70000]
    assert sum(site["allocations"] for site in sites) == 12
    assert {site["headline"] for site in sites} == {"guest <string>:1"}


def test_an_interpreter_that_is_loaded_again_under_another_malloc(work):
    library = sysconfig.get_config_var("INSTSONAME")
    code = "import ctypes\ndef guest(): ctypes.CDLL(None).mmap(None, 3<<20, 3, 34, -1, 0)\nguest()"
    argv = program("python/embedding"), library, code
    alone = work.run(*argv, env={"LD_PRELOAD": "libjemalloc.so.2"})
    if alone.status != 0 or alone.stderr:
        pytest.skip("there is no jemalloc, or this Python has no shared library")
    run = work.preload(*argv, env={"LD_PRELOAD": f"libjemalloc.so.2 {LIBRARY}"})
    assert run.status == 0 and "12.0 MiB in 4 mappings from guest <string>:2" in run.log


def test_an_unknown_version_gets_native_frames_and_a_note(work):
    preload = f"{LIBRARY} {program('python/future_plugin.so')}"
    log = work.preload("true", env={"LD_PRELOAD": preload}).log
    assert "stacks have no frames of Python (3.99.1)" in log
    assert log.stack("allocated by").functions[0] == "PyEval_EvalCode"


def test_a_fork_child_keeps_the_note_about_an_unknown_version(work):
    preload = f"{LIBRARY} {program('python/future_plugin.so')}"
    log = work.preload("sh", "-c", "( (:); :); :", env={"LD_PRELOAD": preload}).log
    assert [section.text.count("no frames of Python") for section in log.sections] == [1, 1, 1]
