"""Stacks lead through code that was compiled at run time, and name it."""
import json
import platform
import shutil
from pathlib import Path

import pytest

from support import SOURCE, program
from support.workspace import PLAIN_ENVIRONMENT

pytestmark = [pytest.mark.native,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 is walked")]

GENERATOR = program("runtimes/generator")
INPUTS = SOURCE / "tests/system/inputs/jit"
UNNAMED = "<generated code>"


def sites(work, *argv, size):
    """The run, and for each site with blocks of that size its count and its frames' symbols."""
    run = work.puddle("run", "--output", "out", "--", *argv)
    assert run.status == 0, run.stderr
    report = json.loads(work.puddle("report", "--format", "json", "out").stdout)
    found = [(site["allocations"],
              [symbol for frame in site["stack"] for symbol in report["frames"][frame]["symbols"]])
             for site in report["sites"] if site["allocations"] and site["largest"] in size]
    return run, found


def generated(work, *words):
    """The count and the function names, between `leak` and `call_through`, of each leaking site."""
    work.skip_unless_permitted(GENERATOR, *words)
    _, found = sites(work, GENERATOR, *words, size=[100])
    return sorted((count, [symbol["name"] for symbol in symbols][1:6]) for count, symbols in found)


def inner(found):
    return [(count, names[:names.index("call_through")]) for count, names in found]


def test_unnamed_code_is_one_frame_of_one_site(work):
    found = generated(work, "call=0", "call=1", "call=2345", "call=2345", "call=2345", "call=76")
    assert [(count, names[:3]) for count, names in found] == [
        (6, [UNNAMED, "call_through", "main"])]


@pytest.mark.parametrize("pieces", ["8", "9", "80"])
def test_junk_in_the_frame_pointer_cuts_the_stack(work, pieces):
    assert generated(work, *[f"call={pieces}"] * 3) == [(3, [UNNAMED])]


@pytest.mark.parametrize("text", [
    "@0 40 outer\n@1 40 inner\n",
    "\ufeff0x@0\t0X40  outer \r\n\r\nnonsense\n@1 3F inner",
    "@1 40 earlier\n@1 0 empty\n@1 40 inner\n@0 40 outer\n@0 ffffffffffffffff wraps\n",
    "@5 40 " + "@1 40 x " * 5000 + "\n@0 40 outer\n" + "@6 1 filler\n" * 3000 + "@1 40 inner\n"],
    ids=["plain", "untidy", "replaced", "long"])
def test_names_come_from_the_perf_map(work, text):
    assert inner(generated(work, "map=" + text, "call=0231")) == [(1, ["inner", UNNAMED, "outer"])]


def test_the_map_is_followed_as_it_grows(work):
    found = generated(work, "map=@0 40 old\n", *["call=0"] * 3,
                      "map=@0 40 new\n@1 40 other\n", "call=1", *["call=0"] * 2)
    assert inner(found) == [(1, ["other"]), (2, ["new"]), (3, ["old"])]


def test_tiers_and_helpers_of_v8_do_not_split_a_site(work):
    place = "get size /my app/a.js:12:3\n"
    words = [f"map=@0 40 JS:~{place}@1 40 JS:o*'{place}@2 40 Builtin:CEntry\n", "call=02", "call=1"]
    (count, symbols), = sites(work, GENERATOR, *words, size=[100])[1]
    assert (count, symbols[1]["name"], symbols[1]["file"], symbols[1]["line"]) == (
        2, "get size", "/my app/a.js", 12)


def test_code_with_registered_tables_has_no_address(work):
    log = work.preload(program("unwind/odd_frames"), "compiled_at_run_time").log
    assert f"{UNNAMED} (jit)" in log and "(?+0x" not in log


def test_a_name_stays_text(work):
    log = work.preload(GENERATOR, "map=@0 40 a\x1b[2J\rb\udcff\n", "call=0").log
    assert "[2J" in log and "\x1b" not in log and "\nb" not in log


@pytest.mark.parametrize("command, flaw", [
    ("chown 65534 $MAP && [ $(id -u) != 65534 ]", "belongs to another user"),
    ("touch -d yesterday $MAP", "is older than the process"),
    ("mv $MAP moved && ln -s $PWD/moved $MAP", "is not a plain file"),
    ("rm $MAP && mkfifo $MAP", "is not a plain file")])
def test_a_map_that_may_be_anothers_is_refused(work, command, flaw):
    log = work.preload(GENERATOR, "map=@0 40 planted\n", command, "call=0",
                       options="programs=generator").log
    assert flaw in log and f"#1 {UNNAMED} (jit)" in log


def require(name):
    if not shutil.which(name, path=PLAIN_ENVIRONMENT["PATH"]):
        pytest.skip(f"{name} is not installed")


def test_java(work):
    """With -Xbatch its later calls are certain to be compiled, and have no frame pointer."""
    require("javac")
    assert work.run("javac", "-d", ".", INPUTS / "Streams.java").status == 0
    _, found = sites(work, "java", "-Xbatch", "-cp", ".", "Streams", size=range(7000, 7300))
    stacks = [(count, [symbol["name"] for symbol in symbols]) for count, symbols in found]
    ours = [(count, names) for count, names in stacks if "Streams.handle" in names]
    assert sum(count for count, _ in ours) == 600
    for _, names in ours:
        assert "java.util.zip.Inflater.init" in names
        assert names[names.index("Streams.handle") + 1] == "Streams.main"


@pytest.mark.parametrize("has_map", [False, True])
def test_node(work, has_map):
    require("node")
    flags = ["--perf-basic-prof", "--interpreted-frames-native-stack"] if has_map else []
    run, found = sites(work, "node", "--no-opt", *flags, INPUTS / "buffers.js", size=[5003])
    Path(f"/tmp/perf-{int(run.stdout)}.map").unlink(missing_ok=True)
    (count, symbols), = found
    names = [symbol["name"] for symbol in symbols]
    assert count == 600
    if has_map:
        hoard = names.index("hoard")
        assert (names[hoard + 1], symbols[hoard]["line"]) == ("serve", 4)
    else:
        assert any("node::Start" in name for name in names[names.index(UNNAMED):])
