"""`puddle snapshot`, `diff` and `top`, on a process that keeps running."""
import json
import os
import shutil
import signal
import stat
import tempfile

import pytest

from support import COMMAND, Log, program
from support.command import build, eventually, record, report, server, state, top
from support.log import parse_fields

pytestmark = pytest.mark.native


def snapshot(work, pid, name, *flags):
    run = work.puddle("snapshot", *flags, "--output", name, pid)
    assert (run.status, run.stderr) == (0, "")
    return report(work, name)


def growth(run):
    return parse_fields(run.stdout.splitlines()[-1])


@pytest.mark.parametrize("is_busy", [False, True])
def test_snapshots_of_a_running_process(work, is_busy):
    with server(work) as service:
        service.tell("churn" if is_busy else "grow 0")
        service.tell("grow 7")
        service.tell("lose 2")
        plain = snapshot(work, service.pid, "plain")
        scanned = snapshot(work, service.pid, "scanned", "--scan")
        assert service.tell("grow 0") == service.pid
    assert (plain.summary["ending"], plain.summary["lost"]) == ("running", "unmeasured")
    assert "7,000 bytes in 7 blocks from remember" in plain
    assert (scanned.summary["ending"], scanned.summary["lost"]) == ("running", (200, 2))
    assert "held by the global cache" in scanned
    assert stat.S_IMODE((work / "scanned").stat().st_mode) == 0o600
    assert list((work / "out").glob("*.requested")) == []


def test_the_pid_of_the_command_stands_for_its_program(work):
    with server(work) as service:
        names = [work.puddle("snapshot", service.process.pid).stdout for _ in range(2)]
    assert names == [f"puddle.server.{service.pid}.000{number}.snapshot\n" for number in (1, 2)]
    assert "sums over" not in report(work, ".")


def test_a_stopped_process_gives_a_snapshot_but_no_scan(work):
    with server(work) as service:
        service.tell("grow 7")
        os.kill(service.pid, signal.SIGSTOP)
        eventually(lambda: state(service.pid) == "T")
        assert "7 blocks from remember" in snapshot(work, service.pid, "plain")
        assert "is stopped" in work.puddle("snapshot", "--scan", service.pid).stderr


def test_a_process_without_puddle_is_left_alone(work):
    with work.start("cat") as other:
        for arguments in [["snapshot"], ["snapshot", "--scan"], ["top"]]:
            run = work.puddle(*arguments, other.pid)
            assert run.status == 2
            assert "start it with `puddle run`" in run.stderr
        assert other.communicate("alive")[0] == "alive"
    assert "there is no process" in work.puddle("snapshot", other.pid).stderr


@pytest.mark.skipif(os.getuid() != 0, reason="needs a second user")
def test_only_the_owner_gets_a_snapshot(work):
    with server(work) as service, tempfile.TemporaryDirectory() as public:
        os.chmod(public, 0o755)
        run = work.run(shutil.copy(COMMAND, public), "snapshot", "-o", "-", service.pid,
                       user=65534, group=65534, cwd=public)
    assert (run.status, run.stdout) == (2, "")
    assert "only its owner may" in run.stderr


@pytest.fixture
def grown(work):
    with server(work) as service:
        service.tell("grow 100")
        snapshot(work, service.pid, "before")
        service.tell("lose 20")
        service.tell("grow 5")
        snapshot(work, service.pid, "after", "--scan")
    return work


def test_diff_ranks_by_growth_and_names_the_holder(grown):
    run = grown.puddle("diff", "before", "after")
    assert [stack.functions[0] for stack in Log(run.stdout).stacks] == ["remember", "forget"]
    assert "+5,000 bytes in +5 blocks from remember" in run.stdout
    assert "held by the global cache" in run.stdout
    assert growth(run) == {"bytes": 7000, "blocks": 25, "grew": 2, "shrank": 0}
    backwards = grown.puddle("diff", "after", "before")
    assert "-5,000 bytes in -5 blocks from remember" in backwards.stdout
    assert growth(backwards) == {"bytes": -7000, "blocks": -25, "grew": 0, "shrank": 2}


def test_diff_fails_past_a_threshold(grown):
    for flag, status in [("--threshold=7000", 0), ("--threshold=6999", 1), ("--threshold=1k", 1),
                         ("--site-threshold=5000", 0), ("--site-threshold=4999", 1)]:
        assert grown.puddle("diff", flag, "before", "after").status == status
    assert grown.puddle("diff", "--threshold=0", "after", "before").status == 0
    (grown / "cut").write_bytes((grown / "after").read_bytes()[:-100])
    assert grown.puddle("diff", "--threshold=1G", "before", "cut").status == 2


def test_diff_in_other_formats(grown):
    assert "remember" in json.dumps(json.loads(
        grown.puddle("diff", "--format=json", "before", "after").stdout))
    assert "</html>" in grown.puddle("diff", "--format=html", "before", "after").stdout


def test_sites_match_between_runs(work):
    for name, count in [("one", 10), ("two", 13)]:
        record(work, program("command/server"), output=name, stdin=f"grow {count}\n")
    assert growth(work.puddle("diff", "one", "two")) == {
        "bytes": 3000, "blocks": 3, "grew": 1, "shrank": 0}


def test_sites_match_between_builds_by_name(work):
    for name, count, flag in [("one", 10, "-O2"), ("two", 13, "-O1")]:
        build(work, "-g", flag, source="server.c")
        record(work, "./app", stdin=f"grow {count}\n")
        report(work, "--format=snapshot", "-o", name, "out")
    assert "matched by their functions' names" in work.puddle("diff", "one", "two").stdout
    assert growth(work.puddle("diff", "--by-name", "one", "two")) == {
        "bytes": 3000, "blocks": 3, "grew": 1, "shrank": 0}


def test_diff_refuses_runs_without_sites(work):
    record(work, "true", flags=["--mode=fast"])
    run = work.puddle("diff", "--threshold=0", "out", "out")
    assert run.status == 2
    assert "no sites to compare" in run.stderr


def test_top_in_tmux(work):
    with server(work) as service:
        service.tell("grow 1000")
        assert "needs a terminal" in work.puddle("top", service.pid).stderr
        with top(work, service.pid) as screen:
            screen.shows(r"\*LIVE.*\n +97\d\S* KiB +1,000 +0 B .* remember server.c")
            service.tell("lose 30")
            screen.press("g")
            screen.shows(r"\*GROWTH.*\n.* 30 +\+2.9 KiB .* forget server.c")
            screen.shows("#0 forget")
            screen.press("Down")
            screen.shows("#0 (?!forget)")
            service.tell("churn")
            screen.press("r")
            screen.shows(r"\*CALLS/S.*\n.* churn server.c")
            screen.tmux("resize-window", "-x", "20", "-y", "3")
            screen.shows("server, pid")
            screen.tmux("resize-window", "-x", "100", "-y", "30")
            service.process.stdin.close()
            screen.shows("ENDED")
            screen.press("q")
            screen.shows("status=0")
