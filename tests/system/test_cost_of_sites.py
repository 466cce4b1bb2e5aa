"""A site costs little and only once, in the process, its fork children and its reports."""
import json
import lzma
import os

import pytest

from support import SOURCE, program
from support.host import real_kernel
from support.reports import read_json, record

MANY_SITES = program("cost/many_sites")
MIB = 1 << 20
OLD = SOURCE / "tests/system/inputs/version-1"


def peak_resident(work, *arguments, options=""):
    with work.start(MANY_SITES, *arguments, env=work.preload_env(options)) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0 and list(work.path.glob("puddle.*.log"))
    return usage.ru_maxrss * 1024


@real_kernel
def test_a_site_takes_little_memory(work):
    few, many = (peak_resident(work, "on_threads", count) for count in (200000, 700000))
    assert (many - few) / 500000 < 150


@real_kernel
def test_threads_do_not_multiply_the_cost_of_sites(work):
    one, many = (peak_resident(work, "on_threads", 20000, threads, options="quarantine=0")
                 for threads in (1, 50))
    assert many - one < 50 * 20000 * 32


def test_each_site_has_the_exact_counts_of_all_its_threads(work):
    report = read_json(work, record(work, MANY_SITES, "on_threads", 3000, 8))
    counts = [(site["allocations"], site["allocated"], site["live_blocks"], site["temporary"])
              for site in report["sites"] if site["smallest"] == site["largest"] == 16]
    assert counts == [(8, 128, 0, 8)] * 3000


@pytest.mark.parametrize("keep, whole", [(1000, range(1, 1000)), (0, [5000])])
def test_minor_sites_are_grouped_beyond_keep_sites_and_still_counted(work, keep, whole):
    folder = record(work, MANY_SITES, "on_threads", 5000, flags=("--keep-sites", keep))
    report = read_json(work, folder)
    minor = [site for site in report["sites"] if site["largest"] == 16]
    assert sum(site["allocations"] for site in minor) == 5000
    assert sum(not site["is_cut"] for site in minor) in whole
    assert any("keep_sites" in note for note in report["notes"]) == (keep != 0)
    assert report["totals"]["lost_bytes"] == 1000


@pytest.mark.native
def test_a_full_table_of_sites_keeps_totals_exact_and_says_so(work):
    log = work.preload(MANY_SITES, "on_threads", 4200000).log
    assert log.summary["frees"] == 4200000 and log.summary["allocations"] < 4200010
    assert log.summary["lost"] == (1000, 1)
    assert "no room for the stacks" in log


def test_a_killed_childs_ledger_has_its_own_sites_and_those_of_its_errors(work):
    folder = record(work, MANY_SITES, "killed_child", 15000)
    [ledger] = folder.glob("*.ledger")
    report = read_json(work, ledger)
    sites = {site["id"]: site for site in report["sites"]}
    [error] = report["errors"]
    assert "make_heirloom" in sites[error["allocated_at"]]["headline"]
    [live] = [site for site in sites.values() if site["live_bytes"]]
    assert live["live_bytes"] == 1000 and "lose_block" in live["headline"]
    assert ledger.stat().st_size < MIB


@pytest.mark.parametrize("mode", ["debug", "fast"])
def test_a_child_that_allocates_nothing_shows_no_allocations(work, mode):
    folder = record(work, MANY_SITES, "idle_child", 5000, flags=("--mode", mode))
    reports = [read_json(work, path) for path in folder.glob("*.snapshot")]
    assert sorted((report["process"]["is_fork"], report["totals"]["allocations"])
                  for report in reports) == [(False, 10000), (True, 0)]


@pytest.mark.parametrize("variant", [0, 1, 2], ids=["plain", "realloc_in_place", "fork_again"])
def test_a_child_that_reads_only_what_it_wrote_gives_the_same_verdict(work, variant):
    folder = record(work, MANY_SITES, "child_of_large_heap", variant)
    totals = read_json(work, folder)["totals"]
    assert (totals["lost_bytes"], totals["possible_bytes"], totals["errors"]) == (1000, 0, 0)


@real_kernel
def test_a_childs_scan_does_not_copy_its_parents_records(work):
    few, many = (int(work.preload(MANY_SITES, "faults_of_child", count).stdout)
                 for count in (1000, 3000000))
    assert many - few < 500  # they take up 6,000 pages


def test_a_ledger_of_version_1_opens_whole(work):
    """The sample has threads, marks, a pool, reallocs and errors. Its JSON is release 0.1.0's."""
    (work / "old.ledger").write_bytes(lzma.decompress((OLD / "killed.ledger.xz").read_bytes()))
    then = json.loads(lzma.decompress((OLD / "killed.json.xz").read_bytes()))
    now = read_json(work, work / "old.ledger")

    def sites(report):
        fields = ("call", "is_cut", "mark", "pool", "allocations", "allocated", "live_bytes",
                  "peak", "smallest", "largest", "temporary", "remote_frees", "mean_lifetime",
                  "grows", "moves", "copied")
        return {site["id"]: ([site[field] for field in fields],
                             [report["frames"][frame]["offset"] for frame in site["stack"]])
                for site in report["sites"]}

    assert sites(now) == sites(then) and len(sites(now)) > 2200
    assert then["totals"].items() <= now["totals"].items()
    assert ([error["allocated_at"] for error in now["errors"]]
            == [error["allocated_at"] for error in then["errors"]])
    assert now["process"]["command"] == "./sample"
