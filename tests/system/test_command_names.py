"""Names: from every kind of debug information, never wrong, and also long after the run."""
import http.server
import os
import random
import re
import shutil
import subprocess
import threading

import pytest

from support import Log, program
from support.command import SOURCES, build, record, report

pytestmark = pytest.mark.native

UNNAMED = ["--names", "never"]  # so that the run saves no names of its own


def line_of(tag, source="inlined.c"):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"line: {tag}"))


EXPECTED = [("xmalloc", line_of("malloc"), False), ("make_label", line_of("xmalloc"), True),
            ("lose_label", line_of("make_label"), False), ("main", line_of("lose_label"), False)]


def lost(log):
    return [(frame.function, frame.line, frame.inlined) for frame in log.stacks[0].frames[:4]]


def is_unnamed(log):
    return {frame.function for frame in log.stacks[0].frames if frame.module == "app"} == {None}


def tool(work, *argv):
    return subprocess.run(argv, cwd=work.path, check=True, text=True, capture_output=True).stdout


def split_debug(work, link=False):
    tool(work, "objcopy", "--only-keep-debug", "--compress-debug-sections", "app", "app.dbg")
    tool(work, "strip", "app")
    if link:
        tool(work, "objcopy", "--add-gnu-debuglink=app.dbg", "app")


def build_id(work):
    return re.search(r"Build ID: (\w+)", tool(work, "readelf", "-n", "app"))[1]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gdwarf-5"), ("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-2"), ("gcc", "-g -no-pie"),
    ("gcc", "-g -gz"), ("gcc", "-g -flto"), ("gcc", "-g -gsplit-dwarf"),
    ("gcc", "-g -Wl,--build-id=none"), ("gcc", "-g -ffunction-sections -Wl,--gc-sections"),
    ("clang", "-gdwarf-5"), ("clang", "-gdwarf-4 -no-pie"),
])
def test_functions_lines_and_inlined_calls(work, compiler, flags):
    record(work, build(work, *flags.split(), compiler=compiler))
    log = report(work, "out")
    assert lost(log) == EXPECTED
    assert os.path.samefile(log.stacks[0].frames[0].file, SOURCES / "inlined.c")
    assert f"from make_label inlined.c:{line_of('xmalloc')}\n" in log
    assert "held by the global keeper+8 " in log


def test_the_library_gets_its_names_from_the_command(work):
    assert lost(work.preload(program("command/inlined")).log) == EXPECTED


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cplusplus_is_demangled(work, compiler):
    record(work, build(work, "-g", source="templates.cpp", compiler=compiler))
    inner, outer = report(work, "out").stacks[0].frames[:2]
    assert inner.function == "shop::Shelf<long>::stock(int)::{lambda()#1}::operator()() const"
    assert inner.line == line_of("new", "templates.cpp")
    assert outer.function == "shop::Shelf<long>::stock(int)"


def test_the_log_of_a_run_has_no_mangled_name(work):
    log = record(work, build(work, "-O0", source="templates.cpp", compiler="g++")).log
    assert "shop::Shelf<long>::stock(int)" in log.text.partition("Busiest sites")[2]
    assert " _Z" not in log


def test_a_symbol_table_alone_gives_functions(work):
    record(work, build(work))
    assert lost(report(work, "out"))[:2] == [("xmalloc", None, False), ("lose_label", None, False)]


def test_a_neighbouring_symbol_lends_no_name(work):
    build(work)
    tool(work, "strip", "--strip-symbol=lose_label", "app")
    record(work, "./app")
    assert report(work, "out").stacks[0].functions[:3] == ["xmalloc", None, "main"]


def test_a_huge_name_is_cut(work):
    record(work, build(work, "-g", "-Dlose_label=" + "n" * 100_000))
    log = report(work, "out")
    assert log.stacks[0].functions[2].startswith("n" * 400)
    assert len(log.text) < 50_000


@pytest.mark.parametrize("link_flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_debug_link_is_followed_only_to_the_right_file(work, link_flag):
    build(work, "-g", link_flag)
    split_debug(work, link=True)
    record(work, "./app", flags=UNNAMED)
    assert lost(report(work, "out")) == EXPECTED
    build(work, "-g", link_flag, "-Dxmalloc=impostor", output="app.dbg")
    assert is_unnamed(report(work, "out"))


def test_a_build_id_tree_serves_without_the_binary(work):
    build(work, "-g")
    split_debug(work)
    record(work, "./app")
    name = build_id(work)
    os.renames(work / "app.dbg", work / f"store/.build-id/{name[:2]}/{name[2:]}.debug")
    (work / "app").unlink()
    assert "app cannot be read" in report(work, "out")
    assert lost(report(work, "--symbols", "store", "out")) == EXPECTED


def test_debug_information_shared_by_dwz(work):
    build(work, "-g")
    build(work, "-g", "-Dkeeper=other", output="twin")
    tool(work, "dwz", "-m", "common", "-M", "common", "app", "twin")
    record(work, "./app", flags=UNNAMED)
    assert lost(report(work, "out")) == EXPECTED
    shutil.copy(work / "twin", work / "common")
    log = report(work, "out")
    assert log.stacks[0].functions[:3] == ["xmalloc", "lose_label", "main"]
    assert "its debug data needs common" in log


@pytest.mark.parametrize("link_flag", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_rebuilt_binary_leaves_the_names_that_the_run_found(work, link_flag):
    record(work, build(work, "-g", link_flag))
    tool(work, "strip", "app")
    record(work, "./app", output="unnamed")
    rebuilt = build(work, "-g", link_flag, "-Dxmalloc=impostor")
    later = rebuilt.stat().st_mtime + 5
    os.utime(rebuilt, (later, later))
    assert lost(report(work, "out")) == EXPECTED
    log = report(work, "unnamed")
    assert is_unnamed(log)
    assert "app is not the build that ran" in log


def test_a_damaged_debug_file_never_stops_a_report(work):
    build(work, "-g")
    record(work, "./app")
    whole = (work / "app").read_bytes()
    chance = random.Random(1)
    for attempt in range(60):
        damaged = bytearray(whole[:chance.randrange(len(whole))] if attempt % 6 == 0 else whole)
        for _ in range(20):
            damaged[chance.randrange(len(damaged) * 2 // 3, len(damaged))] = chance.randrange(256)
        (work / "app").write_bytes(damaged)
        assert report(work, "out").summary["lost"] == (40, 1)


def test_a_pipe_in_place_of_a_binary_is_not_waited_for(work):
    record(work, build(work))
    (work / "app").unlink()
    os.mkfifo(work / "app")
    assert report(work, "out").summary["lost"] == (40, 1)


@pytest.mark.parametrize("start, line_end", [("", "\n"), ("\ufeff", "\r\n")])
def test_a_log_is_named_later_on_another_machine(work, start, line_end):
    (work / "my dir").mkdir()
    build(work, "-g", output="my dir/app")
    bare = work.preload("my dir/app", options="names=never").log
    assert {frame.line for frame in bare.stacks[0].frames} == {None}
    (work / "mailed.txt").write_bytes((start + bare.text.replace("\n", line_end)).encode())
    assert lost(report(work, "mailed.txt")) == EXPECTED

    (work / "my dir").rename(work / "copies")
    log = report(work, "--symbols", "copies", "mailed.txt")
    assert lost(log) == EXPECTED
    assert "held by the global keeper+8 (app+0x" in log
    assert log.summary == bare.summary
    assert report(work, "--symbols", "copies", "-", stdin=log.text).text == log.text


def test_naming_a_log_replaces_its_addresses_and_nothing_else(work):
    build(work, "-g", output="full")
    tool(work, "strip", "full", "-o", "app")
    bare = work.preload("./app", options="names=never").log.text
    (work / "bare.txt").write_text(bare.replace("Lost", "Any other words"))
    (work / "full").replace(work / "app")
    log = report(work, "bare.txt")
    assert f"40 bytes in 1 block from xmalloc inlined.c:{line_of('malloc')}\n" in log
    assert "(keeper+8, app+0x" in log
    assert {line for line in bare.replace("Lost", "Any other words").splitlines()
            if "+0x" not in line} <= set(log.text.splitlines())
    assert report(work, "-", stdin=log.text).text == log.text


def test_the_log_of_a_run_has_names(work):
    assert lost(record(work, program("command/inlined")).log) == EXPECTED


def test_a_saved_report_needs_no_binary(work):
    record(work, build(work, "-g"))
    report(work, "--format", "snapshot", "--output", "named", "out")
    (work / "app").unlink()
    log = report(work, "named")
    assert lost(log) == EXPECTED
    assert "gave no names" not in log


def test_debuginfod_is_asked_by_report_alone(work):
    build(work, "-g")
    split_debug(work)
    asked = []

    class Store(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            found = self.path == f"/buildid/{build_id(work)}/debuginfo"
            self.send_response(200 if found else 404)
            self.end_headers()
            self.wfile.write((work / "app.dbg").read_bytes() if found else b"")

    with http.server.HTTPServer(("127.0.0.1", 0), Store) as store:
        threading.Thread(target=store.serve_forever, daemon=True).start()
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{store.server_port}"}
        assert is_unnamed(work.preload("./app", env=env).log)
        assert is_unnamed(Log(record(work, "./app", env=env).stderr))
        assert is_unnamed(report(work, "out"))
        assert asked == []
        assert lost(report(work, "out", env=env)) == EXPECTED
        store.shutdown()
