"""Snapshots under the bare preload: on a signal, on an interval and at each step of growth."""
import signal

import pytest

from support.command import eventually, report
from support.host import NONE, as_without_puddle, assert_loses, running

MIB = 1 << 20


def numbers(work):
    return sorted(int(path.name.split(".")[-2]) for path in work.path.glob("*.snapshot"))


def ask(work, service):
    """Signals the service, and waits for the next snapshot."""
    number = max(numbers(work), default=0) + 1
    service.process.send_signal(signal.SIGUSR2)
    path = work / f"puddle.service.{service.process.pid}.{number:04}.snapshot"
    eventually(path.exists)
    return path


def test_no_request_is_lost_while_busy_or_idle(work):
    with running(work, "service", options="snapshot_signal=USR2:snapshot_keep=100") as service:
        assert service.tell("b") == "busy"
        for _ in range(40):
            ask(work, service)
        assert service.tell(".") == "done"
        for _ in range(5):
            ask(work, service)
        status, log = service.finish()
    assert (status, numbers(work)) == (0, list(range(1, 46)))
    assert_loses(log.summary, NONE)


@pytest.mark.names
@pytest.mark.parametrize("scan, lost", [("off", "unmeasured"), ("on", (40, 1))])
def test_a_snapshot_shows_that_moment(work, scan, lost):
    with running(work, "service", options=f"snapshot_signal=USR2:snapshot_scan={scan}") as service:
        service.tell("l")
        first = ask(work, service)
        service.tell("g")
        second = ask(work, service)
    summaries = [report(work, path).summary for path in (first, second)]
    assert [(each["allocated"], each["lost"], each["ending"]) for each in summaries] == [
        (40, lost, "running"), (40 + MIB, lost, "running")]


@pytest.mark.names
def test_a_scan_in_the_middle_of_malloc_finds_nothing_false(work):
    with running(work, "service", options="snapshot_signal=USR2:snapshot_scan=on") as service:
        service.tell("b")
        for _ in range(30):
            assert_loses(report(work, ask(work, service)).summary, NONE)


def test_only_the_latest_are_kept(work):
    with running(work, "service", options="snapshot_signal=USR2:snapshot_keep=3") as service:
        for _ in range(7):
            ask(work, service)
        service.finish()
    assert numbers(work) == [5, 6, 7] and len(list(work.path.iterdir())) == 4


def test_on_an_interval(work):
    with running(work, "service", options="snapshot_interval=20ms") as service:
        service.tell("b")
        eventually(lambda: len(numbers(work)) >= 3)
        assert service.finish()[0] == 0


@pytest.mark.parametrize("mode", ["debug", "fast"])
def test_at_each_step_of_growth(work, mode):
    with running(work, "service", options=f"snapshot_growth=4M:mode={mode}") as service:
        for _ in range(14):
            service.tell("g")
        service.finish()
    assert numbers(work) == [1, 2, 3]


@pytest.mark.names
def test_the_last_one_survives_sigkill(work):
    with running(work, "service", options="snapshot_growth=2M:snapshot_keep=1") as service:
        for _ in range(7):
            service.tell("g")
        service.process.kill()
    last, = work.path.glob("*.snapshot")
    assert 6 * MIB <= report(work, last).summary["live"][0] <= 7 * MIB


def test_they_lie_beside_the_log(work):
    (work / "logs").mkdir()
    with running(work, "service", options="snapshot_growth=1M:log=logs/run.log") as service:
        service.tell("g")
        service.tell("g")
    assert list(work.path.glob("logs/*.snapshot")) and numbers(work) == []


def test_the_program_does_not_see_the_handler(work):
    as_without_puddle(work, "handlers", "look_at_everything", options="snapshot_signal=USR2")
