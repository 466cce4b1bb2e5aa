"""The scan's verdict on small programs whose right answer is known, and the frames shown."""
import shutil

import pytest

from support import LIBRARY, SOURCE, program

NONE = (0, 0)

# lost, indirect, possible
SHAPES = {
    "nothing": (NONE, NONE, NONE),
    "plain": ((40, 1), NONE, NONE),
    "large": ((3 << 20, 1), (40, 1), NONE),
    "chain": ((40, 1), (300, 2), NONE),
    "cycle": ((40, 1), (80, 2), NONE),
    "cycle_of_two_sizes": ((40, 1), (100, 1), NONE),
    "cycle_held_by_a_later_loss": ((100, 1), (80, 2), NONE),
    "long_list": ((16, 1), (16 * 999999, 999999), NONE),
    "interior_pointer": (NONE, NONE, (140, 2)),
    "pointer_in_a_freed_block": ((40, 1), NONE, NONE),
    "pointer_in_a_recycled_block": ((40, 1), NONE, NONE),
    "pointer_cut_off_by_realloc": ((40, 1), NONE, NONE),
    "pointers_in_dead_stack": ((40, 1), NONE, NONE),
    "pointers_in_a_dead_thread": ((40, 1), NONE, NONE),
    "held_by_global": (NONE, NONE, NONE),
    "held_by_tls": (NONE, NONE, NONE),
    "held_by_key": (NONE, NONE, NONE),
    "held_by_mapping": (NONE, NONE, NONE),
    "held_by_read_only_mapping": (NONE, NONE, NONE),
    "held_by_live_stack": (NONE, NONE, NONE),
    "held_by_a_running_thread": (NONE, NONE, NONE),
}


@pytest.mark.parametrize("options", ["", "fill=off:walls=off"])
@pytest.mark.parametrize("shape", SHAPES)
def test_verdict(work, shape, options):
    run = work.preload(program("leaks/shapes"), shape, options=options)
    summary = run.log.summary
    assert (run.status, run.stdout, run.stderr) == (0, "", "")
    assert (summary["lost"], summary["indirect"], summary["possible"]) == SHAPES[shape]
    assert "scan" not in summary, "the scan was partial"
    if shape.startswith("held"):
        assert summary["reachable"][0] >= 140


def test_totals(work):
    summary = work.preload(program("leaks/shapes"), "pointer_cut_off_by_realloc").log.summary
    assert (summary["allocations"], summary["frees"]) == (3, 1)
    assert (summary["allocated"], summary["peak"]) == (128 + 40 + 120, 128 + 40)


@pytest.mark.parametrize("options", ["mode=fast", "leaks=off"])
def test_no_scan_is_not_shown_as_no_leak(work, options):
    summary = work.preload(program("leaks/shapes"), "plain", options=options).log.summary
    assert (summary["lost"], summary["allocations"]) == ("unmeasured", 1)


def test_the_scan_follows_every_destructor(work):
    assert work.preload(program("leaks/late")).log.summary["lost"] == (120, 2)


def source_line(marker):
    lines = (SOURCE / "tests/programs/leaks/named.cpp").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith("// " + marker))


@pytest.mark.names
def test_frames_are_demangled_and_show_inlined_calls(work):
    frames = work.preload(program("leaks/named")).log.stack("by operator new[]").frames[:3]
    assert [(frame.number, frame.inlined, frame.line) for frame in frames] == [
        (0, True, source_line("allocates")), (0, False, source_line("inlines")),
        (1, False, source_line("calls"))]
    assert "shop::Basket::fill" in frames[0].function
    assert "shop::visit<shop::Basket>" in frames[1].function
    assert all(frame.file.endswith("named.cpp") for frame in frames)


class TestTheLibraryAlone:
    @pytest.fixture
    def alone(self, work):
        return shutil.copy(LIBRARY, work.path)

    def test_exported_functions_are_named(self, work, alone):
        log = work.preload(program("leaks/shapes"), "plain", library=alone).log
        assert log.summary["lost"] == (40, 1)
        assert log.stack("by calloc").functions[0] == "make_node"

    @pytest.mark.native
    def test_a_stripped_frame_can_be_resolved_later(self, work, alone):
        original = program("leaks/named")
        assert work.run("strip", "-o", "stripped", original).status == 0
        log = work.preload("./stripped", library=alone).log
        frame = log.stack("by operator new[]").frames[0]
        assert (frame.module, frame.function) == ("stripped", None)

        main = work.run("nm", original).stdout.split(" T main\n")[0].split()[-1]
        if "named.cpp" not in work.run("addr2line", "-e", original, main).stdout:
            pytest.skip("this addr2line cannot read the compiler's debug data")
        place = work.run("addr2line", "-e", original, hex(frame.offset)).stdout.split()[0]
        assert place.endswith(f"named.cpp:{source_line('allocates')}")
        build_id = work.run("readelf", "-n", original).stdout.split("Build ID: ")[1].split()[0]
        assert f"stripped build_id={build_id} path={work / 'stripped'}\n" in log
