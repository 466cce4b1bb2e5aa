"""The measures and the advice, on programs whose true figures are known."""
import pytest

from support import program
from support.command import report
from support.reports import read_json, record

pytestmark = pytest.mark.native

MIB = 1 << 20
MILLISECOND = 10**6


def measure(work, case):
    return read_json(work, record(work, program("command/measures"), case))


def sites_of(run, function):
    """Smallest blocks first."""
    return sorted((site for site in run["sites"] if site["headline"].startswith(function + " ")),
                  key=lambda site: site["largest"])


def figures(site, *keys):
    return tuple(site[key] for key in keys)


def advice(run):
    return [entry["text"] for entry in run["advice"]]


def test_who_held_memory_at_the_peak(work):
    run = measure(work, "peak")
    assert figures(run["totals"], "peak", "peak_error", "live_bytes") == (3_000_777, 0, MIB + 777)
    held = {site["headline"].split()[0]: site["peak"] for site in run["sites"]}
    assert held == {"peak": 777, "before_the_peak": 0, "at_the_peak": 3_000_000,
                    "after_the_peak": 0}
    assert {bucket: calls for bucket, calls in enumerate(run["sizes"]) if calls} == {
        9: 1, 16: 30, 20: 1, 21: 1}


def test_temporaries(work):
    run = measure(work, "temporaries")
    assert [site["temporary"] for site in sites_of(run, "temporaries")] == [3000, 0]
    assert advice(run) == [
        "3,000 temporaries of 24 bytes: reuse one (saves 2,999 allocations and frees)"]


def test_growth_by_realloc(work):
    run = measure(work, "growth")
    [appended], [doubled] = sites_of(run, "append"), sites_of(run, "double_twice")
    assert figures(appended, "grows", "largest") == (50_000, 50_001)
    assert 0 < appended["moves"] < 40 and 25_000 < appended["copied"] < 4 * 50_001
    assert figures(doubled, "grows", "largest") == (4000, 64)
    reserve = [entry["text"] for entry in run["advice"] if entry["kind"] == "reserve"]
    assert [text.split(" (")[0] for text in reserve] == [
        "grown 50,000 times to 48.8 KiB: reserve it"]


def test_frees_by_another_thread(work):
    run = measure(work, "hand_over")
    [site] = sites_of(run, "many_alike")
    assert figures(site, "allocations", "remote_frees", "live_blocks") == (10_000, 4000, 6000)
    consumer = min(run["threads"], key=lambda thread: thread["allocations"])
    assert figures(consumer, "allocations", "frees", "remote_frees") == (0, 4000, 4000)
    assert advice(run)[0].startswith("6,000 live blocks of 24 bytes each: pool them")


def test_lifetimes(work):
    run = measure(work, "lifetimes")
    [site] = sites_of(run, "lifetimes")
    assert 19 * MILLISECOND <= site["mean_lifetime"] <= run["process"]["duration"]
    assert sum(run["lifetimes"][:5]) == 0 < sum(run["lifetimes"][5:])


def test_a_slow_leak_in_a_busy_program_comes_before_a_large_constant_block(work):
    run = measure(work, "slow_leak")
    assert [site["headline"].split()[0] for site in run["sites"] if site["is_growing"]] == [
        "trickle"]
    times = [point["time"] for point in run["timeline"]]
    assert times == sorted(times) and 8 < len(times) <= 512
    assert all(8 * MIB <= point["live"] <= run["totals"]["peak"] for point in run["timeline"][1:])

    text = report(work, "run").text
    growing = text[text.index("Still growing"):text.index("8.0 MiB in 1 block from slow_leak")]
    assert "from trickle" in growing and "now 8,000 bytes in 40 blocks" in growing
    assert "held by the global kept+8" in growing


def test_the_parts_of_resident_memory_add_up(work):
    run = measure(work, "fragment")
    parts = {part["name"]: -part["bytes"] if part["is_subtracted"] else part["bytes"]
             for part in run["memory"]}
    assert sum(parts.values()) == run["totals"]["resident"]
    assert parts["requested"] == 64 * MIB + 10_000_000
    assert parts["untouched"] == pytest.approx(-64 * MIB, abs=4 * MIB)
    assert parts["empty"] + parts["quarantine"] + parts["caches"] == pytest.approx(10**7, rel=0.25)
    assert parts["not_heap"] < 8 * MIB
