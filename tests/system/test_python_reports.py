"""Python's frames in every report, and in the rules that choose among findings."""
import gzip
import json
import re

import pytest

from support import COMMAND, Workspace, program
from support.command import top
from support.reports import read_json, record, write
from test_python_frames import FEW_SITES, pytestmark  # noqa: F401

SERVICE = f"""\
import ctypes, sys
libc = ctypes.CDLL(None); libc.strdup.restype = None
cache = []
def bad(): libc.strdup(b"y" * 499)
def worse(): libc.strdup(b"z" * 99)
def hoard(): cache.append(bytes(50000))
def extension(): ctypes.CDLL("{program('python/calls_plugin.so')}").lose_in_extension()
for _ in range(int(sys.argv[1])): bad(); worse(); hoard()
extension()
ctypes.pythonapi.Py_IncRef(ctypes.py_object(cache))
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """A workspace with two runs of the script, named after their numbers of turns."""
    work = Workspace(tmp_path_factory.mktemp("service"))
    (work / "service.py").write_text(SERVICE)
    for turns in ("10", "30"):
        record(work, "/usr/bin/python3", "-S", "service.py", turns, folder=turns, flags=FEW_SITES)
    return work


def losers(work, *flags):
    """The script's functions that are the headlines of lost blocks."""
    report = json.loads(write(work, "json", work / "10", flags=flags).read_text())
    found = {site["headline"].split()[0] for site in report["sites"]
             if site["lost_blocks"] and not site["is_hidden"]}
    return found & {"bad", "worse", "lose_in_extension"}


def test_headlines_pass_over_the_interpreter_but_not_an_extension(service):
    text = service.puddle("report", service / "10").stdout
    assert "in 10 blocks from bad service.py:4" in text
    report = read_json(service, service / "10")
    callers = {site["headline"]: report["headlines"][site["caller_index"]]["headline"]
               for site in report["sites"] if site["lost_blocks"] and site["caller_index"]}
    assert callers["bad service.py:4"] == "<module> service.py:8"
    assert callers["lose_in_extension calls_plugin.c:10"] == "extension service.py:7"


@pytest.mark.parametrize("form, pattern", [
    ("folded", r";<module>;bad;_PyEval_EvalFrameDefault;.*;malloc 5000\n"),
    ("massif", r"0x0: hoard \(service.py:6\)"),
    ("sarif", r'service.py"[^{}]*}, ?"region": ?{"startLine": ?4}'),
    ("valgrind-xml", r"<fn>bad</fn>\s*<dir>[^<]*</dir>\s*<file>service.py</file>\s*<line>4<"),
])
def test_formats(service, form, pattern):
    assert re.search(pattern, write(service, form, service / "10").read_text())


def test_functions_of_one_name_have_fingerprints_of_their_own(work):
    code = """\
import ctypes
libc = ctypes.CDLL(None); libc.strdup.restype = None
for file in ("users.py", "orders.py"):
    exec(compile("def load(): libc.strdup(b'y' * 499)", file, "exec"))
    for _ in range(9): load()"""
    run = record(work, "/usr/bin/python3", "-Sc", code, flags=FEW_SITES)
    fingerprints = {}
    for result in json.loads(write(work, "sarif", run).read_text())["runs"][0]["results"]:
        file = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        fingerprints.setdefault(file, set()).update(result["partialFingerprints"].values())
    assert not fingerprints["users.py"] & fingerprints["orders.py"]


def test_top_names_the_native_frames_too(work):
    code = "def hoard(): return bytes(50 << 20)\nkept = hoard(); print(flush=True); input()"
    with work.start(COMMAND, "run", "--", "/usr/bin/python3", "-Sc", code) as process:
        process.stdout.readline()
        with top(work, process.pid) as screen:
            screen.shows(r"_PyEval_EvalFrameDefault .*\n +#\d+ hoard <string>:1")
        process.communicate("\n")


def test_pprof(service):
    profile = gzip.decompress(write(service, "pprof", service / "10").read_bytes())
    assert b"\x32\x05hoard" in profile  # a whole entry of the table of strings


def test_two_runs_have_the_same_sites(service):
    ids = [{site["id"] for site in read_json(service, service / turns)["sites"]
            if site["headline"].startswith("bad ") and site["lost_blocks"] >= 7}
           for turns in ("10", "30")]
    assert ids[0] and ids[0] == ids[1]
    for flags in ([], ["--by-name"]):
        text = service.puddle("diff", *flags, service / "10", service / "30").stdout
        assert re.search(r"\w+ service.py:\d+", text)[0] == "hoard service.py:6"


@pytest.mark.parametrize("rule, left", [
    ("leak:^bad$", {"worse", "lose_in_extension"}),
    ("leak:service.py", set()),
    ("{\nline\nMemcheck:Leak\n...\nsrc:service.py:5\n}", {"bad", "lose_in_extension"}),
    ("{\nnative\nMemcheck:Leak\n...\nfun:_PyEval_EvalFrameDefault\nfun:PyEval_EvalCode\n}", set()),
])
def test_suppressions(service, rule, left):
    (service / "rules").write_text(rule + "\n")
    assert losers(service, "--suppressions", service / "rules") == left


def test_only(service):
    assert losers(service, "--only", "worse") == {"worse"}


def test_a_generated_rule_hides_only_its_own_function(service):
    rules = re.findall(r"(?s){.*?}\n", write(service, "suppressions", service / "10").read_text())
    (service / "rules").write_text("".join(rule for rule in rules if "leak at bad " in rule))
    assert losers(service, "--suppressions", service / "rules") == {"worse", "lose_in_extension"}


def test_growth_is_named_although_python_frees_it_at_exit(work):
    """Most of the run is spent asleep, so its proportions hold on a busy machine too."""
    code = """\
import time
cache = []
def hoard(): cache.append(bytes(100000))
def churn(): return bytes(100000)
for _ in range(200): hoard(); churn(); time.sleep(0.015)"""
    run = record(work, "/usr/bin/python3", "-S", "-c", code, flags=FEW_SITES)
    growing = {site["headline"]: site for site in read_json(work, run)["sites"]
               if site["is_growing"]}
    assert "hoard <string>:3" in growing and "churn <string>:4" not in growing
    hoard = growing["hoard <string>:3"]
    assert hoard["live_bytes"] < hoard["gained_held"] <= hoard["gained"]
    assert "Python freed it before exiting" in work.puddle("report", run).stdout


def test_objects_that_python_pools_itself_get_no_advice_to_pool_them(work):
    code = "import os; kept = [n + 0.5 for n in range(20000)]; os._exit(0)"
    log = work.preload("/usr/bin/python3", "-S", "-c", code).log
    assert log.summary["reachable"][1] > 20000 and "pool them" not in log
