"""The folded, pprof and massif formats, read by the tools that they are for."""
import gzip
import re

import pytest

from support import program
from support.reports import (ENTRY_BYTES, LOSER, LOST_BYTES, read_json, record, record_sample,
                             renamed_sample, write)

pytestmark = [pytest.mark.native, pytest.mark.names]


def folded(work, *sources, flags=()):
    lines = write(work, "folded", *sources, flags=flags).read_text().splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def pprof(work, *arguments):
    run = work.run("go", "tool", "pprof", *arguments)
    assert (run.status, run.stderr) == (0, "")
    return run.stdout


def pprof_flat(work, *arguments):
    """Each function's own figure."""
    text = pprof(work, "-top", "-unit=B", "-nodefraction=0", *arguments)
    rows = re.findall(r"(?m)^ *(-?\d+)B? +\S+% +\S+% +\S+ +\S+% +(.*)$", text)
    return {name: int(flat) for flat, name in rows}


def ms_print(work, path):
    run = work.run("ms_print", "--threshold=0", path)
    assert (run.status, run.stderr) == (0, "")
    return run.stdout


@pytest.mark.parametrize("measure, total, stack, weight", [
    ("live", "live_bytes", "main;fill_cache;calloc", 1000 * ENTRY_BYTES),
    ("lost", "leaked", f"main;lose_marked;{LOSER};malloc", LOST_BYTES),
    ("peak", "peak", "main;spike;malloc", 1000000),
    ("calls", "allocations", "main;churn;malloc", 5000),
    ("temporary", "temporary", "main;churn;malloc", 5000),
    ("allocated", "allocated", "main;churn;malloc", 5000 * 24),
])
def test_folded_stacks_add_up_to_the_process(work, measure, total, stack, weight):
    run = record_sample(work)
    stacks = folded(work, run, flags=["--measure", measure])
    assert stacks[stack] == weight
    assert sum(stacks.values()) == read_json(work, run)["totals"][total]


def test_folded_difference_of_two_runs(work):
    before, after = record_sample(work, 10, folder="a"), record_sample(work, 30, folder="b")
    assert folded(work, before, after) == {"main;fill_cache;calloc": 20 * ENTRY_BYTES}


@pytest.mark.parametrize("form", ["folded", "pprof", "massif"])
def test_a_run_without_sites_is_refused(work, form):
    run = work.puddle("report", "--format", form, record_sample(work, flags=["--mode=fast"]))
    assert run.status != 0
    assert "mode=fast" in run.stderr
    assert run.stdout == ""


def test_pprof_shows_live_bytes_first_and_has_the_usual_types(work):
    profile = write(work, "pprof", record_sample(work))
    assert gzip.decompress(profile.read_bytes())
    flat = pprof_flat(work, profile)
    assert (flat["fill_cache"], flat[LOSER]) == (1000 * ENTRY_BYTES, LOST_BYTES)
    assert pprof_flat(work, "-inuse_objects", profile)["fill_cache"] == 1000
    assert pprof_flat(work, "-alloc_objects", profile)["churn"] == 5000
    assert pprof_flat(work, "-alloc_space", profile)["spike"] == 1000000
    assert re.search(r"fill_cache \S*sample\.c:\d+", pprof(work, "-top", "-lines", profile))
    assert "[Config/load]" in pprof(work, "-tags", profile)


def test_pprof_of_another_measure(work):
    profile = write(work, "pprof", record_sample(work), flags=["--measure", "lost"])
    assert {name for name, flat in pprof_flat(work, profile).items() if flat} == {LOSER}


def test_pprof_merges_runs_whether_or_not_they_were_scanned(work):
    first = write(work, "pprof", record_sample(work, 10, folder="a"), name="a")
    killed = write(work, "pprof", record_sample(work, 30, "A", "kill", folder="b"), name="b")
    assert pprof_flat(work, first, killed)["fill_cache"] == 40 * ENTRY_BYTES
    assert len(re.findall(r"M=1 fill_cache ", pprof(work, "-raw", first, killed))) == 1


def test_pprof_difference_can_be_negative(work):
    before, after = record_sample(work, 30, folder="a"), record_sample(work, 10, folder="b")
    flat = pprof_flat(work, write(work, "pprof", before, after))
    assert flat == {"fill_cache": -20 * ENTRY_BYTES, "main": 0}


def test_ms_print_finds_the_peak_and_who_held_it(work):
    run = record_sample(work)
    text = ms_print(work, write(work, "massif", run))
    assert "(peak)" in text
    assert f"({read_json(work, run)['totals']['peak']:,}B) (heap allocation functions)" in text
    assert re.search(r"\(1,000,000B\) 0x[0-9A-F]+: spike \(sample\.c:\d+\)", text)


def test_massif_shows_the_largest_process_of_a_tree(work):
    script = '"$0" 10; "$0" 5000; true'
    text = ms_print(work, write(work, "massif",
                                record(work, "sh", "-c", script, program("formats/sample"))))
    assert "the largest of" in text
    assert re.search(rf"\({5000 * ENTRY_BYTES:,}B\) 0x[0-9A-F]+: fill_cache", text)


def test_odd_names_stay_one_name_in_each_reader(work):
    run = record(work, renamed_sample(work, b"a;b#c\nn9: 1 \xff", b"odd#.c"), 1, "x\nsnapshot=#")
    assert r"main;lose_marked;a\x3bb#c\x0an9: 1 \xff;malloc" in folded(work, run)
    assert pprof_flat(work, write(work, "pprof", run))[r"a;b#c\x0an9: 1 \xff"] == LOST_BYTES
    assert r"a;b\x23c\x0an9: 1 \xff (odd\x23.c:3)" in ms_print(work, write(work, "massif", run))
