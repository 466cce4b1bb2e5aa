"""Reports rank by headline and blame the user's code, and every view of them agrees."""
import re
import subprocess

import pytest

from support import SOURCE, program
from support.command import report
from support.reports import read_json, record, write

pytestmark = [pytest.mark.native, pytest.mark.names]

FINDINGS = program("reports/findings")
CONTAINERS = program("reports/containers")


def table(text, title):
    return text.partition(title)[2].partition("\n\n")[0].splitlines()[2:]


def stripped(work, path):
    subprocess.run(["strip", "-o", work / "bare", path], check=True)
    return work / "bare"


def test_a_function_with_many_small_stacks_comes_first_in_every_view(work):
    run = record(work, FINDINGS, "many_stacks")
    rows = table(report(work, run).text, "Held at the peak")
    assert re.search(r"1.2 MiB +92%  grow findings.c:\d+ \(1,280 stacks\)", rows[0])
    assert re.search(r"74%    from load findings.c:\d+ \(1,024 stacks\)", rows[1])
    assert re.search(r"18%    from reload findings.c:\d+ \(256 stacks\)", rows[2])
    assert "make_table" in rows[3]

    first = max(read_json(work, run)["headlines"], key=lambda row: row["peak"])
    assert (first["peak"], first["site_count"]) == (1_280_000, 1280)
    assert f"  {first['headline']} (" in rows[0]

    before = record(work, FINDINGS, "no_such_case", folder="before")
    grown = write(work, "text", before, run).read_text().split("Grew")[1]
    assert f"in +1,280 blocks from {first['headline']} (1,280 stacks)" in grown.splitlines()[2]
    assert "called from reload" in grown


def test_the_bare_log_ranks_by_function_too(work):
    rows = table(work.preload(FINDINGS, "many_stacks").log.text, "Held at the peak")
    assert re.search(r"92%  grow .*\(1,280 stacks\)", rows[0])


def test_stripped_calls_are_summed_by_their_function(work):
    symbols = subprocess.run(["nm", FINDINGS], capture_output=True, text=True, check=True).stdout
    start = int(re.search(r"(\w+) t leaks_and_errors\b", symbols)[1], 16)
    bare = stripped(work, FINDINGS)
    for text in (report(work, record(work, bare, "leaks_and_errors")).text,
                 work.preload(bare, "leaks_and_errors").log.text):
        first = table(text, "Busiest sites")[0]
        assert first.split()[0] == "7"
        assert f"the function at bare+{start:#x}" in first and "(7 stacks)" in first


def test_leaks_rank_by_what_they_hold_and_a_cycle_is_called_one(work):
    run = record(work, FINDINGS, "leaks_and_errors")
    lost = report(work, run).text.partition("\nLost (")[2].partition("\nLost indirectly")[0]
    assert re.findall(r"(?m)^  (\d.* bytes.*) in \d+ blocks? from (\w+)", lost) == [
        ("5,016 bytes (16 bytes direct)", "small_head"),
        ("424 bytes (400 bytes direct)", "cycle_start"),
        ("300 bytes", "lose_3"), ("200 bytes", "lose_2"), ("100 bytes", "lose_1")]
    assert "holds 5,000 bytes in 1 block from large_tail" in lost
    assert re.search(r"a lost cycle.*\n.* from cycle_start .*\n.* from cycle_end ", lost)
    data = read_json(work, run)
    assert sum(site["credited_bytes"] for site in data["sites"]) == data["totals"]["leaked"]


def test_the_standard_library_never_gets_the_blame(work):
    source = SOURCE / "tests/programs/reports/containers.cpp"
    subprocess.run(["g++", "-g", "-O0", "-I", source.parents[1], source, "-o", work / "slow"],
                   check=True)
    screen = work.puddle("run", "--output", "run", "--", work / "slow").stderr
    assert "from lose_index<...>(std::string const&) containers.cpp:" in screen
    assert "basic_string" not in screen and max(map(len, screen.splitlines())) < 250
    assert "lose_index<std::map<std::__cxx11::basic_string<" in report(work, "--full-names", "run")

    data = read_json(work, "run")
    blamed = {re.match(r"\w+", row["headline"])[0]
              for row in data["headlines"] if row["allocations"] > 1}
    assert blamed == {"fill", "load_filters", "lose_index"}
    assert any(symbol["short_name"] and "std::map<std::" in symbol["name"]
               for frame in data["frames"] for symbol in frame["symbols"])


@pytest.mark.parametrize("has_names, arguments", [(True, []), (True, ["uneven"]), (False, [])])
def test_a_vector_that_grows_is_told_to_reserve(work, has_names, arguments):
    path = CONTAINERS if has_names else stripped(work, CONTAINERS)
    data = read_json(work, record(work, path, *arguments))
    advice = data["advice"][0]
    [site] = [site for site in data["sites"] if site["id"] == advice["site"]]
    assert advice["kind"] == "reserve"
    assert site["headline"].startswith("fill(int) containers.cpp:" if has_names else "bare+0x")
    assert advice["calls_saved"] == pytest.approx(site["allocations"] - 2000, rel=0.02)


def test_processes_of_one_name_are_told_apart_by_their_arguments(work):
    flags = " ".join(f"--shared-flag-{number}" for number in range(9))
    script = f'"$0" first; "$0" {flags} a.c -O2; "$0" {flags} b.c -O2; true'
    text = report(work, record(work, "sh", "-c", script, FINDINGS)).text
    assert re.findall(r"(?m)^ +\d+  (findings.*?): ", text) == [
        "findings first", "findings ... a.c ...", "findings ... b.c ..."]
