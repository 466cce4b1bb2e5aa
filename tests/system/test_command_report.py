"""`puddle report`, the help, the manual and the completions."""
import json
import os
import pty
import re
import stat

import pytest

from support import BUILD, COMMAND, SOURCE, program
from support.command import record, report

pytestmark = pytest.mark.native

LEAKY = program("command/inlined")
SERVER = program("command/server")
FORMATS = ["text", "json", "html", "pprof", "massif", "folded", "sarif", "valgrind-xml",
           "suppressions", "snapshot"]


@pytest.fixture
def tree(work):
    """A run in which two processes lose at one site, and a third at another."""
    record(work, "sh", "-c", f"{LEAKY}; {LEAKY}; echo lose 3 | {SERVER}; true")
    return work


def test_sites_are_merged_over_the_tree(tree):
    log = report(tree, "out")
    assert log.summary["lost"] == (380, 5)
    assert log.text.index("300 bytes in 3 blocks from forget") < log.text.index(
        "80 bytes in 2 blocks from make_label")
    pids = re.findall(r"(\d+)  inlined: 40 bytes lost", log.text)
    assert len(pids) == 2
    assert report(tree, "--pid", pids[0], "out").summary["lost"] == (40, 1)


def test_every_format_is_written_privately(tree):
    for name in FORMATS:
        assert report(tree, "--format", name.upper(), "--output", name, "out").text == ""
        assert (tree / name).stat().st_size > 0
        assert stat.S_IMODE((tree / name).stat().st_mode) == 0o600
    assert "make_label" in json.dumps(json.loads((tree / "json").read_text()))
    assert report(tree, "snapshot").summary == report(tree, "out").summary


def test_the_measure_is_chosen(tree):
    folded = report(tree, "--format=folded", "--measure=lost", "out").text
    assert sorted(int(line.split()[-1]) for line in folded.splitlines()) == [80, 300]


def test_generated_suppressions_hide_the_findings(tree):
    report(tree, "--format=suppressions", "-o", "rules", "out")
    log = report(tree, "--suppressions=rules", "out")
    assert (log.summary["lost"], log.summary["hidden"]) == ((0, 0), (380, 5))
    assert "bytes lost" not in log


def test_only_keeps_the_chosen_findings(tree):
    assert report(tree, "--only=forget", "out").summary["lost"] == (300, 3)


def test_output_never_destroys(tree):
    (tree / "kept").write_text("old")
    assert tree.puddle("report", "-o", "kept", "absent").status == 2
    limited = tree.run("sh", "-c", f"trap '' XFSZ; ulimit -f 1; exec {COMMAND} report -o kept out")
    assert (limited.status, (tree / "kept").read_text()) == (2, "old")
    assert list(tree.path.glob(".puddle*")) == []

    snapshot = next((tree / "out").glob("*.snapshot"))
    assert "would replace the input" in tree.puddle("report", "-o", snapshot, snapshot).stderr
    assert "No space left" in tree.puddle("report", "-o", "/dev/full", "out").stderr

    (tree / "link").symlink_to("kept")
    report(tree, "-o", "link", "out")
    assert "summary:" in (tree / "kept").read_text()


@pytest.mark.parametrize("spoil, words, is_shown", [
    (lambda whole: whole[:-100], "truncated", True),
    (lambda whole: whole[:20], "truncated", False),
    (lambda whole: whole[:-1500] + bytes(8 * [0x55]) + whole[-1492:], "damaged", True),
    (lambda whole: whole[:8] + bytes([99, 0, 0, 0] * 2) + whole[16:], "newer", False),
    (lambda whole: b"", "empty", False),
    (lambda whole: b"shopping list\n", "not a Puddle snapshot", False),
])
def test_a_spoilt_file_gets_its_cause(work, spoil, words, is_shown):
    record(work, LEAKY)
    whole, = (work / "out").glob("*.snapshot")
    (work / "spoilt").write_bytes(spoil(whole.read_bytes()))
    run = work.puddle("report", "spoilt")
    assert run.status == 2
    assert words in run.stderr
    assert ("lost=40/1" in run.stdout) == is_shown


def test_an_unreadable_file_keeps_a_run_from_reading_as_whole(tree):
    next((tree / "out").glob("*.snapshot")).write_text("junk")
    run = tree.puddle("report", "out")
    assert run.status == 2
    assert "scan=partial" in run.stdout


def test_an_empty_folder_is_not_a_clean_run(work):
    run = work.puddle("report", ".")
    assert (run.status, run.stdout) == (2, "")
    assert "nothing was measured" in run.stderr


@pytest.mark.parametrize("flags, env, is_coloured", [
    ([], {}, True), ([], {"NO_COLOR": "1"}, False), ([], {"NO_COLOR": ""}, True),
    ([], {"TERM": "dumb"}, False), (["--color=never"], {}, False)])
def test_colour_on_a_terminal(work, flags, env, is_coloured):
    record(work, LEAKY)
    ours, theirs = pty.openpty()
    with work.start(COMMAND, "report", *flags, "out", stdout=theirs, env={"TERM": "xterm", **env}):
        assert (b"\033[" in os.read(ours, 1000)) == is_coloured
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("arguments", [
    "", "frobnicate", "report", "report a b", "report --format=pdf out", "report --measure=x out",
    "report -n 0 out", "diff a", "diff --threshold=lots a b", "snapshot", "snapshot 12x", "top 0"])
def test_misuse_is_explained(work, arguments):
    run = work.puddle(*arguments.split())
    assert (run.status, run.stdout) == (2, "")
    assert "puddle" in run.stderr


def test_every_option_is_in_the_help_the_manual_and_the_completions(work):
    table = (SOURCE / "src/options/table.c").read_text().partition("TABLE[] =")[2]
    keys = re.findall(r"(?m)^    [A-Z]+\((?:OPTION_\w+, )?([a-z_]+),", table)
    flags = {"--" + key.replace("_", "-") for key in keys}
    assert {"--mode", "--snapshot-scan"} <= flags
    manual = work.run("man", "--warnings", "-l", BUILD / "puddle.1")
    assert manual.stderr == ""
    for text in [work.puddle("run", "--help").stdout, manual.stdout, complete(work, "run", "--")]:
        assert flags <= set(re.findall(r"--[a-z-]+", text))
    assert re.fullmatch(r"puddle \d+\.\d+\.\d+\n", work.puddle("--version").stdout)


@pytest.mark.parametrize("command", ["run", "report", "snapshot", "diff", "top"])
def test_the_help_keeps_its_columns(work, command):
    flags = work.puddle(command, "--help").stdout.split("\n\n")[1]
    assert [line for line in flags.splitlines()
            if not re.match(r"(  -., | {6})--\S| {29}\S", line)] == []


def complete(work, *words):
    script = """. /usr/share/bash-completion/bash_completion; . "$0"
                COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE="$*" COMP_POINT=${#COMP_LINE}
                _puddle "$1"; echo "${COMPREPLY[*]}" """
    return work.run("bash", "-O", "extglob", "-c", script,
                    SOURCE / "src/cli/manual/completion.bash", COMMAND, *words).stdout


def test_completion_offers_commands_and_choices(work):
    assert complete(work, "r") == "run report\n"
    assert complete(work, "report", "--format", "").split() == FORMATS
    assert complete(work, "run", "--mode", "f") == "fast\n"


def test_the_command_is_clean_under_memcheck(tree):
    bare = tree.preload(LEAKY, options="names=never").logs[0]
    snapshot = next((tree / "out").glob("*.snapshot"))
    for arguments in [["report", "--only=forget", "out"], ["report", bare],
                      ["report", "--format=html", "out"], ["diff", "--by-name", snapshot, "out"],
                      ["run", "-o", "second", LEAKY]]:
        run = tree.run("valgrind", "-q", "--error-exitcode=99", "--leak-check=full",
                       "--read-inline-info=no", COMMAND, *arguments)
        assert run.status == 0, run.stderr
