"""The JSON format, on real runs and against its documentation."""
import os
import re

import pytest

from support import SOURCE, program
from support.reports import (ENTRY_BYTES, LOSER, LOST_BYTES, read_json, record, record_sample,
                             renamed_sample)

pytestmark = [pytest.mark.native, pytest.mark.names]


def site_of(report, function):
    [site] = [site for site in report["sites"]
              if site["headline"].startswith(function + " ") and site["allocations"]]
    return site


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def restore(text):
    return re.sub(rb"\\x(..)", lambda code: bytes.fromhex(code[1].decode()), text.encode())


def test_figures_and_references(work):
    report = read_json(work, record_sample(work))
    assert (report["format"], report["version"], report["outcome"]) == ("puddle", 1, "findings")
    lost = site_of(report, LOSER)
    assert (lost["lost_bytes"], lost["lost_blocks"], lost["mark"]) == (300, 3, "[Config/load]")
    for key in "allocations", "allocated", "live_bytes", "peak", "leaked", "reachable_blocks":
        assert sum(site[key] for site in report["sites"]) == report["totals"][key]
    assert sum(report["sizes"]) == report["totals"]["allocations"]

    [error] = report["errors"]
    assert (error["kind"], error["block_size"], error["offset"]) == ("overflow", 20, 21)
    assert error["allocated_at"] == site_of(report, "overrun")["id"]

    link = report["holders"][site_of(report, "fill_cache")["holder"]]
    root = report["holders"][link["parent"]]
    assert report["frames"][root["variable"]]["symbols"][0]["name"] == "cache"


def test_a_killed_run_has_live_bytes_and_no_leak_figures(work):
    report = read_json(work, record_sample(work, 10, "A", "kill"))
    assert report["process"]["ending"] == "unfinished"
    assert report["totals"]["lost_bytes"] is None
    assert site_of(report, LOSER)["live_bytes"] == LOST_BYTES
    assert site_of(report, LOSER)["lost_bytes"] is None


def test_a_tree_lists_its_processes(work):
    run = record(work, "sh", "-c", '"$0" 10; "$0" 20; true', program("formats/sample"))
    report = read_json(work, run)
    samples = [part for part in report["processes"] if part["process"]["program"] == "sample"]
    assert [part["totals"]["lost_bytes"] for part in samples] == [LOST_BYTES] * 2
    assert site_of(report, "fill_cache")["live_bytes"] == 30 * ENTRY_BYTES


def test_text_that_is_not_utf8_survives(work):
    odd = b"caf\xe9 \\x41 \xc3\xa9\"\x1b"
    report = read_json(work, record(work, renamed_sample(work, odd, b"f.c"), 1, os.fsdecode(odd)))
    assert restore(report["process"]["command"]).endswith(odd)
    [site] = [site for site in report["sites"] if site["leaked"]]
    assert restore(site["mark"]) == b"[" + odd + b"/load]"
    assert restore(report["frames"][site["stack"][0]]["symbols"][0]["name"]) == odd


def test_every_key_is_documented(work):
    (work / "rules").write_text(f"leak:{LOSER}\n")
    before = record_sample(work, 10, folder="a")
    after = record_sample(work, 2000, folder="b", flags=[f"--suppressions={work / 'rules'}"])
    report = read_json(work, before, after)
    assert report["growth"][0]["bytes"] == 1990 * ENTRY_BYTES
    assert report["rules"] and report["advice"]
    documented = set(re.findall(r"`(\w+)`", (SOURCE / "docs/formats.md").read_text()))
    assert keys_in(report) - documented == set()
