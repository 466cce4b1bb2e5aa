"""How a heap changed over time: the timeline's steps, what is still growing, and threads' names."""
import itertools
import re

import pytest

from support import program
from support.command import report
from support.reports import read_json, record, write

pytestmark = pytest.mark.names

TRENDS = program("reports/trends")
MIB = 1 << 20
MILLISECOND = 1_000_000


def levels(points, unit):
    """For each size at which (time, size) points stay for 0.1 s, that size and for how long."""
    stays = [(size, [time for time, _ in group])
             for size, group in itertools.groupby(points, lambda point: round(point[1] / MIB))]
    spans = [(size, (times[-1] - times[0]) / unit) for size, times in stays]
    return [(size, span) for size, span in spans if span >= 100]


def assert_stays(found, expected):
    """A sleep is never shorter than was asked, but on a busy machine it may be longer."""
    assert [size for size, _ in found] == [size for size, _ in expected]
    assert all(span >= 0.95 * least for (_, span), (_, least) in zip(found, expected))


@pytest.mark.parametrize("mode", ["debug", "fast"])
@pytest.mark.parametrize("case, expected", [("steps", [(50, 400), (80, 200), (0, 200)]),
                                            ("steps_of_small_blocks", [(4, 400), (0, 400)])])
def test_a_heap_that_stands_still_is_a_step(work, mode, case, expected):
    run = record(work, TRENDS, case, flags=[f"--mode={mode}"])
    data = read_json(work, run)
    points = [(point["time"], point["live"]) for point in data["timeline"]]
    points.append((data["process"]["duration"], data["totals"]["live_bytes"]))
    assert_stays(levels(points, MILLISECOND)[-len(expected):], expected)


def test_the_text_and_massif_show_the_same_steps(work):
    run = record(work, TRENDS, "steps")
    table = report(work, run).text.split("Timeline")[1].split("\n\n")[0]
    sizes = [row[24:36].strip() for row in table.splitlines()[2:]]
    assert sizes[-3:] == ["50.0 MiB", "80.0 MiB", "0 B"] and len(sizes) <= 4
    moments = re.findall(r"time=(\d+)\nmem_heap_B=(\d+)", write(work, "massif", run).read_text())
    found = levels([(int(time), int(size)) for time, size in moments], 1)
    assert_stays(found[-3:], [(50, 400), (80, 200), (0, 200)])


def test_what_still_grows_leads_and_what_stopped_does_not(work):
    screen = work.puddle("run", "--output", "run", "--", TRENDS, "late_growth").stderr
    assert re.search(r"Still growing at the end.*\n\n  \+5.7 MiB from request trends.c", screen)
    data = read_json(work, "run")
    [growing] = data["growing"]
    assert data["headlines"][growing["headline_index"]]["headline"].startswith("request")
    assert growing["gained"] == 60 * 100_000


def test_growth_through_many_stacks_is_one_finding(work):
    text = report(work, record(work, TRENDS, "growth_by_many_stacks")).text
    assert re.search(r"Still growing at the end.*\n\n.* from request \S+ \(\d+ stacks\)", text)


def test_growth_that_stopped_long_before_the_end_is_not_reported(work):
    assert read_json(work, record(work, TRENDS, "growth_that_stops"))["growing"] == []


def test_threads_go_by_their_names(work):
    run = record(work, TRENDS, "named_threads")
    assert {thread["name"] for thread in read_json(work, run)["threads"]} == {
        "has\\x1bended", "carries-on"}
    assert "has\\x1bended  (ended)" in report(work, run)
