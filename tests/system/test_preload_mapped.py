"""What a program maps itself is recorded by site, however it does so."""
import mmap

import pytest
from support import LIBRARY, program
from support.reports import read_json, record

pytestmark = [pytest.mark.native, pytest.mark.names]

UNIT = 65536
CALLS = program("mapped/calls")


def mapping_sites(report, *keys):
    """The figures of the sites that have mappings, summed by call and function."""
    found = {}
    for site in report["sites"]:
        if site["mapped_blocks"]:
            name = f"{site['call']} {site['headline'].split()[0]}"
            sums = found.get(name, [0] * len(keys))
            found[name] = tuple(total + site[key] for total, key in zip(sums, keys))
    return found


@pytest.mark.parametrize("case, expected", [
    ("nothing", {}),
    ("partial", {"mmap first": (6 * UNIT, 2)}),
    ("fixed", {"mmap reserve": (90 * UNIT, 2), "mmap lay_over": (10 * UNIT, 2)}),
    ("remapped", {"mremap remap": (53 * UNIT, 2), "mmap second": (4 * UNIT, 1),
                  "mmap reserve": (7 * UNIT, 1)}),
    ("moved_break", {"sbrk moved_break": (2 * UNIT, 1), "brk moved_break": (3 * UNIT, 1)}),
    ("by_number", {"mmap by_number": (2 * UNIT + mmap.PAGESIZE, 2),
                   "mremap by_number": (7 * UNIT, 1), "brk by_number": (UNIT, 1)}),
    ("vforked", {"mmap first": (2 * UNIT, 1)}),
])
def test_each_range_belongs_to_the_call_that_made_it(work, case, expected):
    report = read_json(work, record(work, CALLS, case))
    assert (report["outcome"], report["process"]["status"]) == ("clean", 0)
    assert mapping_sites(report, "mapped_bytes", "mapped_blocks") == expected
    assert report["totals"]["mapped_bytes"] == sum(size for size, _ in expected.values())


@pytest.mark.parametrize("mode", ["debug", "watch", "fast"])
def test_every_mode_has_the_total(work, mode):
    log = work.preload(CALLS, "fixed", options=f"mode={mode}").log
    assert log.summary["mapped"] == (100 * UNIT, 4)
    assert ("mapped by mmap" in log) == (mode != "fast")


def test_resident_pages_go_to_their_site_and_leave_not_heap(work):
    report = read_json(work, record(work, CALLS, "resident"))
    assert mapping_sites(report, "mapped_resident") == {
        "mmap first": (3 * UNIT,), "mmap second": (2 * UNIT,), "mmap reserve": (0,),
        "mmap resident": (0,)}
    parts = {part["name"]: part["bytes"] * (-1 if part["is_subtracted"] else 1)
             for part in report["memory"]}
    assert parts["mapped"] == report["totals"]["mapped_resident"] == 5 * UNIT
    assert sum(parts.values()) == pytest.approx(report["totals"]["resident"], rel=0.05)


def test_a_mapping_that_nothing_points_to_is_listed(work):
    report = read_json(work, record(work, CALLS, "pointed"))
    assert mapping_sites(report, "unreferenced_bytes", "unreferenced_blocks") == {
        "mmap first": (0, 0), "mmap second": (3 * UNIT, 3)}
    assert (report["totals"]["lost_bytes"], report["totals"]["indirect_bytes"]) == (8, 0)


@pytest.mark.parametrize("case", ["fixed", "moved_break"])
def test_one_pointer_holds_all_the_parts_of_a_reservation(work, case):
    assert read_json(work, record(work, CALLS, case))["totals"]["unreferenced_bytes"] == 0


def test_many_forgotten_mappings_are_no_finding(work):
    run = work.preload(CALLS, "many", options="exitcode=9")
    assert run.status == 0
    assert run.log.summary["mapped"] == (200000 * mmap.PAGESIZE, 200000)
    assert "Mapped, with no pointer left (not a finding)" in run.log
    assert run.log.stack("mapped by mmap").functions[0] == "many"


def test_a_fork_child_counts_only_its_own(work):
    report = read_json(work, record(work, CALLS, "forked"))
    assert [process["totals"]["mapped_bytes"] for process in report["processes"]] == [
        4 * UNIT, 3 * UNIT]
    assert mapping_sites(report, "mapped_bytes") == {"mmap first": (5 * UNIT,),
                                                     "mmap second": (2 * UNIT,)}


def test_a_gap_that_the_program_made_stays_free(work):
    assert work.run(CALLS, "gap").status == 0
    run = work.preload(CALLS, "gap")
    assert (run.status, run.log.summary["mapped"][1]) == (0, 16000)


@pytest.mark.parametrize("case", ["threads", "handlers", "suspended", "forks"])
def test_the_total_is_exact_whatever_else_is_going_on(work, case):
    run = work.preload(program("mapped/crowds"), case)
    assert run.status == 0
    totals = {summary["pid"]: summary["mapped"] for summary in run.log.summaries}
    assert totals.pop(run.pid) == tuple(map(int, run.stdout.split()))
    assert list(totals.values()) == [(UNIT, 1)] * (30 if case == "forks" else 0)


def test_a_mapping_made_from_python_has_its_frames(work):
    (work / "cache.py").write_text("import mmap, os\n"
                                   "def reserve():\n    return mmap.mmap(-1, 1 << 24)\n"
                                   "kept = reserve()\nos._exit(0)\n")
    assert "16.0 MiB in 1 mapping from reserve cache.py:3" in work.preload(
        "/usr/bin/python3", "cache.py").log


@pytest.mark.parametrize("order", [1, -1], ids=["behind", "ahead"])
def test_another_preload_sees_every_call(work, order):
    libraries = [str(LIBRARY), str(program("mapped/counting_plugin.so"))][::order]
    run = work.preload(CALLS, "fixed", library=" ".join(libraries))
    assert run.stdout == "3 calls\n"
    assert run.log.summary["mapped"] == (101 * UNIT, 5)
    assert "from make_table" in run.log
