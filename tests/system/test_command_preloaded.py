"""`snapshot` reaches a process under the bare preload, for its owner and root alone."""
import contextlib
import gzip
import os
import shutil
from pathlib import Path

import pytest

from support import COMMAND, LIBRARY, Log, program
from support.command import eventually

pytestmark = [pytest.mark.native, pytest.mark.names]

WAYS = program("verdict/ways")


@contextlib.contextmanager
def waiting(work, *argv, options=""):
    """Yields a process that has lost 100 bytes, and the pid that it knows itself by."""
    with work.start(*argv, env=work.preload_env(options)) as process:
        yield process, int(process.stdout.readline())


def snapshot(work, *words):
    taken = work.puddle("snapshot", "--output", "now", *words)
    assert taken.status == 0, taken.stderr
    return Log(work.puddle("report", "now").stdout)


def descriptors(pid):
    return sorted(os.listdir(f"/proc/{pid}/fd"))


@pytest.mark.parametrize("mode", ["debug", "fast"])
def test_a_look_leaves_the_process_as_it_was(work, mode):
    with waiting(work, WAYS, "wait_after_a_refused_exec", options=f"mode={mode}") as (process, pid):
        before = descriptors(pid)
        for _ in range(10):
            assert snapshot(work, pid).summary["live"] == (100, 1)
        eventually(lambda: descriptors(pid) == before)
        process.communicate()
    assert process.returncode == 0


@pytest.mark.skipif(os.getuid() != 0, reason="needs a second user")
def test_a_scan_covers_the_tree_for_root_and_nothing_for_others(work):
    with waiting(work, WAYS, "wait_in_a_worker") as (process, worker):
        assert snapshot(work, "--scan", process.pid).summary["lost"] == (140, 2)
        assert snapshot(work, "--scan", worker).summary["lost"] == (100, 1)
        with open(COMMAND) as command:
            refused = work.run(f"/proc/self/fd/{command.fileno()}", "snapshot", process.pid,
                               user=65534,
                               cwd="/", pass_fds=[command.fileno()])
    assert refused.status == 2 and "only its owner" in refused.stderr


def test_a_descendant_without_puddle_is_named(work):
    script = f"env -i sleep 60 & exec {WAYS} wait_after_a_refused_exec"
    with waiting(work, "sh", "-c", script) as (_, pid):
        eventually(lambda: snapshot(work, "--scan", pid).summary.get("no_verdict") == 1)


def test_pprof_straight_from_the_process(work):
    with waiting(work, WAYS, "wait_after_a_refused_exec") as (_, pid):
        assert work.puddle("snapshot", "--format", "pprof", "--output", "heap", pid).status == 0
    assert b"drop_block" in gzip.decompress((work / "heap").read_bytes())


def test_names_are_found_inside_a_container(work):
    (work / "inside").mkdir()
    shutil.copy(WAYS, work / "image")
    contain = ["unshare", "-rmnpf", "--mount-proc"]
    if work.run(*contain, "true").status != 0:
        pytest.skip("this machine does not permit it")
    script = (f"mount -t tmpfs none inside && mv image inside/app && "
              f"LD_PRELOAD={LIBRARY} exec inside/app wait_after_a_refused_exec")
    with work.start(*contain, "sh", "-c", script) as outside:
        assert outside.stdout.readline() == "1\n"
        pid = int(Path(f"/proc/{outside.pid}/task/{outside.pid}/children").read_text())
        assert work.puddle("snapshot", "--scan", "--output", "now", pid).status == 0
    log = Log(work.puddle("report", "now").stdout)
    assert (log.summary["pid"], log.stacks[0].functions[0]) == (pid, "drop_block")
