"""The installed test suites of GLib and CPython give the same results alone and under Puddle.

With PUDDLE_SUITE_SECONDS set, a program or module that takes longer than that alone is left out,
and Valgrind is asked only to confirm the losses that Puddle finds.
"""
import configparser
import os
import re
import shlex
import subprocess
import warnings
from pathlib import Path

import pytest

from support.software import MODES
from support.sweep import last_summary, loss, staged

SECONDS = float(os.environ.get("PUDDLE_SUITE_SECONDS", 900))
SLOWDOWN = 60  # allows for Valgrind

GLIB = sorted(Path("/usr/share/installed-tests/glib").glob("*.test"))
CPYTHON = subprocess.check_output(["/usr/bin/python3", "-B", "-m", "test", "--list-tests"],
                                  text=True).split()

# What Puddle is known to change, and why.
RESULTS_DIFFER = {"slice-known-pages": "it wants freed slices back from the quarantine",
                  "gapplication": "in a slow run a leftover timer uses a freed application"}
HAS_ERRORS = {}
LOSSES_DIFFER = {"cancellable": "its threads race, and it loses another amount in each run",
                 "slice-known-pages": "it aborts, as RESULTS_DIFFER says",
                 "gapplication": "it crashes under Valgrind, as RESULTS_DIFFER says"}


def compare(name, argv, results_of, always_asks_valgrind):
    with staged() as stage:
        def outcome(behaviour):
            return behaviour.status, results_of(behaviour, stage.folder)

        try:
            plain = outcome(stage.run(argv, timeout=SECONDS))
        except subprocess.TimeoutExpired:
            pytest.skip(f"alone it takes over {SECONDS:g} s")
        if not plain[1]:
            pytest.skip("alone it runs no test")
        limit = SECONDS * SLOWDOWN
        for mode in MODES:
            behaviour, log = stage.preload(argv, mode, timeout=limit)
            first = outcome(behaviour)
            if first != plain and name not in RESULTS_DIFFER:
                # Some tests go by the clock. A difference that Puddle causes comes again.
                behaviour, log = stage.preload(argv, mode, timeout=limit)
                assert outcome(behaviour) in (plain, outcome(stage.run(argv, timeout=limit))), mode
                warnings.warn(f"{name} differed once in {mode}: {set(first[1]) ^ set(plain[1])}")
            assert name in HAS_ERRORS or log.errors == [], mode
            if mode == "debug":
                debug_log, lost = log, loss(last_summary(log, behaviour.pid))
        if (lost != 0 or always_asks_valgrind) and name not in LOSSES_DIFFER:
            assert lost == stage.valgrind_loss(argv, debug_log, follows_exec=False, timeout=limit)


@pytest.mark.parametrize("description", GLIB, ids=lambda path: path.stem)
def test_glib(description):
    def results_of(behaviour, _):
        results = re.sub(r"seed:\d+", "seed", behaviour.stdout)
        return sorted(re.findall(r"(?m)^(ok|not ok) \d+ (\S+)( # SKIP)?", results))

    entries = configparser.ConfigParser(interpolation=None)
    entries.read(description)
    compare(description.stem, shlex.split(entries["Test"]["Exec"]), results_of,
            always_asks_valgrind="PUDDLE_SUITE_SECONDS" not in os.environ)


@pytest.mark.parametrize("module", CPYTHON)
def test_cpython(module):
    def results_of(_, folder):
        results = folder / "results.xml"
        return sorted(re.findall(r'<testcase name="([^"]+)"[^>]*>(?:<(skipped|failure|error))?',
                                 results.read_text() if results.exists() else ""))

    compare(module, ["python3", "-B", "-m", "test", "--junit-xml", "results.xml", module],
            results_of, always_asks_valgrind=False)
