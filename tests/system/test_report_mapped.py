"""`mapped` is a measure like the others, and never reads as zero where it was not measured."""
import gzip
import json

import pytest
from support import COMMAND, SOURCE, program
from support.command import top
from support.log import Log, parse_fields
from support.reports import read_json, record, write

pytestmark = [pytest.mark.native, pytest.mark.names]

UNIT = 65536
MIB = 1 << 20
CALLS = program("mapped/calls")
OWN_MALLOC = program("mapped/own_malloc")


def test_profiles_can_count_it(work):
    run = record(work, CALLS, "partial")
    [line] = write(work, "folded", run, flags=["--measure=mapped"]).read_text().splitlines()
    assert line.endswith(f";partial;first;mmap {6 * UNIT}")
    assert "mmap" not in write(work, "folded", run, flags=["--measure=allocated"]).read_text()
    profile = gzip.decompress(write(work, "pprof", run, flags=["--measure=mapped"]).read_bytes())
    assert b"mapped_space" in profile and b"partial" in profile


def test_the_growth_ranking_has_mappings(work):
    run = record(work, CALLS, "growing")
    report = read_json(work, run)
    [growing] = report["growing"]
    assert report["headlines"][growing["headline_index"]]["headline"].startswith("first ")
    assert "in 130 mappings" in work.puddle("report", run).stdout.split("Still growing")[1]


def test_a_running_process_is_compared_and_gated(work):
    with work.start(COMMAND, "run", "--output", "run", "--", CALLS, "on_request") as process:
        for name, requests in (("before", 1), ("after", 3)):
            for _ in range(requests):
                print(file=process.stdin, flush=True)
                assert process.stdout.readline() == "mapped\n"
            assert work.puddle("snapshot", "--output", name, process.pid).status == 0
    gate = ["diff", "--measure", "mapped", "before", "after", "--threshold"]
    assert work.puddle(*gate, 3 * UNIT).status == 0
    diff = work.puddle(*gate, 3 * UNIT - 1)
    assert diff.status == 1 and "+192 KiB in +3 mappings from first" in diff.stdout
    assert "resident: 256 KiB" in diff.stdout
    assert "--measure mapped shows where" in work.puddle("diff", "before", "after").stdout


def test_top_shows_mappings(work):
    def map_one():
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "mapped\n"

    with work.start(COMMAND, "run", "--", CALLS, "on_request") as process:
        map_one()
        with top(work, process.pid) as screen:
            screen.shows("MAPPED")
            screen.press("m")
            map_one()
            screen.shows(r"(?s)\*MAPPED[^\n]*\n[^\n]* \+64.0 KiB [^\n]* 128 KiB  first .*"
                         r"128 KiB in 2 mappings, resident 128 KiB")


def test_the_page_shows_mappings(work, page):
    page.open(write(work, "html", record(work, CALLS, "pointed"), flags=["--measure=mapped"]))
    assert page.tile("Mapped") == "384 KiB"
    assert page.flames()["second"] == pytest.approx(0.5, abs=0.01)
    assert "no pointer left to 192 KiB" in page.text("#verdict")

    page.open(write(work, "html", record(work, OWN_MALLOC, 2, folder="own"), name="own"))
    assert "Not measured" in page.text("#verdict")
    assert page.flames()["hoard"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("mode", ["debug", "fast"])
@pytest.mark.parametrize("limit, status", [(6 * UNIT, 0), (6 * UNIT - 1, 9)])
def test_a_budget_can_limit_it(work, mode, limit, status):
    run = work.preload(CALLS, "partial", options=f"mode={mode},exitcode=9,budget=mapped/{limit}")
    assert run.status == status
    assert ("most was mapped by mmap" in run.log) == (status != 0 and mode == "debug")


def test_a_program_with_its_own_malloc_has_this_measure_alone(work):
    few = record(work, OWN_MALLOC, 2, folder="few")
    many = record(work, OWN_MALLOC, 5, folder="many")
    report = read_json(work, many)
    assert report["outcome"] == "unmeasured" and "mapped" not in report["missing"]
    assert {key: value for key, value in report["totals"].items() if value is not None} == {
        "mapped_bytes": 5 * MIB, "mapped_blocks": 5, "mapped_resident": 5 * MIB}
    assert {site[key] for site in report["sites"]
            for key in ("allocations", "allocated", "live_bytes", "live_blocks", "grows")} == {None}
    for log in (Log(work.puddle("report", many).stdout), work.preload(OWN_MALLOC, 5).log):
        assert (log.summary["mapped"], log.summary["lost"]) == ((5 * MIB, 5), "unmeasured")
        assert "hoard" in log.stack("mapped by mmap").functions
    diff = work.puddle("diff", "--measure", "mapped", "--threshold", "1M", few, many)
    fields = parse_fields(diff.stdout.splitlines()[-1])
    assert (diff.status, fields["change"], fields["bytes"]) == (1, 3 * MIB, "unmeasured")
    profile = gzip.decompress(write(work, "pprof", many, flags=["--measure=mapped"]).read_bytes())
    assert b"mapped_space" in profile and b"inuse_space" not in profile
    options = "exitcode=9,unmeasured=allow,budget=mapped/4M"
    assert [work.preload(OWN_MALLOC, count, options=options).status for count in (4, 5)] == [0, 9]


def test_a_run_adds_up_processes_with_and_without_their_own_malloc(work):
    script = f"{OWN_MALLOC} 3; {CALLS} partial; true"
    report = read_json(work, record(work, "sh", "-c", script))
    assert report["totals"]["mapped_bytes"] == 3 * MIB + 6 * UNIT
    assert sum(site["mapped_bytes"] for site in report["sites"]) == 3 * MIB + 6 * UNIT
    assert report["outcome"] != "clean"


@pytest.mark.parametrize("name", ["snapshot", "ledger"])
def test_an_old_file_has_no_figure(work, name):
    old = SOURCE / f"tests/system/inputs/version-1/{name}.gz"
    (work / name).write_bytes(gzip.decompress(old.read_bytes()))
    assert Log(work.puddle("report", name).stdout).summary["mapped"] == "unmeasured"
    report = json.loads(work.puddle("report", "--format", "json", name).stdout)
    assert {row["mapped_bytes"] for row in [report["totals"], *report["sites"]]} == {None}
    diff = work.puddle("diff", "--measure", "mapped", "--threshold", "0", name, name)
    assert diff.status == 2 and "it was not measured" in diff.stderr
