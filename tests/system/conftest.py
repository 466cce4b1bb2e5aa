"""Fixtures for the system tests. PUDDLE_BUILD names the build folder; the default is build/."""
import os
import signal

import pytest

pytest.register_assert_rewrite("support")

from support import COMMAND, EMULATOR, Workspace  # noqa: E402
from support.browser import driver, page  # noqa: E402, F401


@pytest.fixture
def work(tmp_path):
    """An empty folder to run programs in."""
    return Workspace(tmp_path)


def pytest_configure():
    """Programs would inherit the signals that nohup and `&` ignore. A handler is not inherited."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_runtest_logreport(report):
    """scripts/test counts the skips of all files together."""
    if report.skipped and "PUDDLE_SKIPS" in os.environ:
        with open(os.environ["PUDDLE_SKIPS"], "a") as skips:
            print(report.longrepr[2], file=skips)


def pytest_runtest_setup(item):
    if EMULATOR and item.get_closest_marker("native"):
        pytest.skip("runs this machine's own programs")
    if item.get_closest_marker("names") and not COMMAND.exists():
        pytest.skip("the puddle command is not built")
