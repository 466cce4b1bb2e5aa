"""Whichever of the library's system calls fail, the program runs on and the log tells no lie."""
import errno
import math
import platform
import shutil
from collections import Counter

import pytest

from support import LIBRARY, Log, program

pytestmark = [pytest.mark.native,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64's registers")]

ANY = -1
FOR_GOOD = 10**9
# These come by the dozen from a few loops, so a sample will do: write, close, mprotect,
# rt_sigaction, rt_sigprocmask, ioctl, mincore and futex.
REPETITIVE = {1, 3, 10, 13, 14, 16, 27, 202}
# These are made only when the library has to wait, so one run may have them and the next not:
# rt_sigpending and rt_sigtimedwait.
OCCASIONAL = {127, 128}
OPTIONS = ["", "mode=fast", "guard=size/1K-:output=.:exitcode=23"]


def run_tour(work, options, number=ANY, first=0, count=0, error=0):
    """Returns the numbers of the library's calls, and how many of them failed."""
    folder = work / "run"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    run = work.run(program("proof/failing_calls"), LIBRARY, number, first, count, error,
                   program("proof/tour"), cwd=folder, timeout=30,
                   env={"PUDDLE_OPTIONS": options, "TMPDIR": folder})
    calls = [line.split() for line in (folder / "calls.txt").read_text().splitlines()]
    failed = [int(number) for number, fate in calls if fate == "failed"]
    log = Log("".join(Log.read(path).text for path in run.logs))
    what = f"options={options!r} number={number} first={first} count={count} failed={failed[:3]}"

    assert run.stdout == "done\n", what + run.stderr
    assert run.status == 0 or (run.status == 23 and "exitcode" in options), what + run.stderr
    assert log.errors == [], what
    for summary in log.summaries:
        truth = (40, 1) if "lost 40" in run.stderr and summary["allocations"] != 1 else (0, 0)
        assert summary["lost"] in (truth, "unmeasured") or "scan" in summary, what + log.text
    return [int(number) for number, _ in calls], failed, log


@pytest.mark.parametrize("options", OPTIONS)
def test_each_call_fails_once(work, options):
    calls, _, _ = run_tour(work, options)
    for number, count in Counter(calls).items():
        step = math.ceil(count / 4) if number in REPETITIVE else 1
        failed = [run_tour(work, options, number, index, 1, errno.ENOMEM)[1]
                  for index in range(0, count, step)]
        assert failed[0] == [number] or number in OCCASIONAL


@pytest.mark.parametrize("options", OPTIONS)
def test_each_kind_of_call_always_fails(work, options):
    calls, _, _ = run_tour(work, options)
    for number in set(calls):
        _, failed, _ = run_tour(work, options, number, 0, FOR_GOOD, errno.ENOSYS)
        assert failed or number in OCCASIONAL, number
