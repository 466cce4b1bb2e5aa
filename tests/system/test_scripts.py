"""The set-up script on systems that lack packages, and the benchmark's own checks."""
import shutil
import sys

import pytest

from support import BUILD, SOURCE

pytestmark = pytest.mark.native

PACKAGES = """# GROUPS PACKAGE PROBE
one,two present-package command grep
one     absent-package  command absent-tool
two     other-package   header absent.h
"""


@pytest.fixture
def install(work):
    """Runs a copy of the script with its own list, on a PATH that has only the given stand-ins."""
    def run(group, **stand_ins):
        script = shutil.copy(SOURCE / "scripts/install-packages", work.path)
        (work / "packages.txt").write_text(PACKAGES)
        (work / "bin").mkdir()
        for tool in ("grep", "dirname", "env"):
            (work / "bin" / tool).symlink_to(shutil.which(tool))
        for name, body in stand_ins.items():
            path = work / "bin" / name.replace("_", "-")
            path.write_text(f"#!/bin/sh\n{body}\n")
            path.chmod(0o755)
        return work.run(script, group, env={"PATH": work / "bin"})
    return run


def test_without_apt_it_names_what_is_missing(install):
    run = install("one")
    assert run.status == 1
    assert "absent-tool" in run.stderr and "absent-package" in run.stderr
    assert "present-package" not in run.stderr and "other-package" not in run.stderr


def test_with_apt_it_updates_then_installs_only_what_is_missing(install, work):
    assert install("one", apt_get='echo "$@" >>calls', sudo='exec "$@"').status == 0
    update, installation = (work / "calls").read_text().splitlines()
    assert update.endswith(" update")
    assert installation.endswith("install -y --no-install-recommends absent-package")


def test_with_nothing_missing_it_is_silent(install):
    run = install("three", apt_get="exit 1")
    assert (run.status, run.stdout, run.stderr) == (0, "", "")


def bench(work, *arguments):
    return work.run(sys.executable, "-B", SOURCE / "tests/bench/main.py", "--rounds", 1, *arguments,
                    env={"PUDDLE_BUILD": BUILD})


def test_the_benchmark_measures_both_modes(work):
    run = bench(work, "gawk", "pairs", "api", "--threads", "1,2", "--peers", "puddle,puddle-fast")
    assert run.status == 0, run.stdout + run.stderr
    rows = {cells[1].strip(): cells[2:-1] for cells in
            (line.split("|") for line in run.stdout.splitlines() if line.startswith("|"))}
    for name in ("gawk", "pairs x2"):
        assert [float(cell.split()[0]) > 0 for cell in rows[name]] == [True] * 3
    assert "puddle: time against glibc" in rows


def test_the_benchmark_replaces_its_tables_in_a_document(work, tmp_path):
    heading = "### Patterns (x threads): time per operation\n\n"
    document = tmp_path / "figures.md"
    document.write_text(f"Before.\n\n{heading}| stale |\n| ----- |\n\nAfter.\n")
    run = bench(work, "pairs", "--threads", 1, "--peers", "puddle", "--into", document)
    table = run.stdout.split(heading)[1].split("\n\n")[0]
    assert "| pairs x1" in table
    assert document.read_text() == f"Before.\n\n{heading}{table}\n\nAfter.\n"
    assert "has no heading '### Patterns (x threads): peak resident memory'" in run.stderr


def test_the_benchmark_refuses_a_peer_that_did_not_load(work):
    run = bench(work, "pairs", "--threads", 1, "--peers", "puddle", "--library", "libabsent.so")
    assert run.status == 1
    assert "puddle, loading" in run.stdout and "| puddle" not in run.stdout
