"""No leak slips through the gate: each process's record arrives, or the process is named."""
import gzip
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import COMMAND, LIBRARY, SOURCE, Log, Workspace, program
from support.command import eventually, state

pytestmark = [pytest.mark.native, pytest.mark.names]

LEAK = (100, 1)
NONE = (0, 0)
GATE = 23
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

both_ways = pytest.mark.parametrize("way", ["run", "preload"])
as_root = pytest.mark.skipif(os.getuid() != 0, reason="needs a second user")


@pytest.fixture
def work():
    """A folder that every user can read, with Puddle and the programs in it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        for path in [COMMAND, LIBRARY, *map(program, ["verdict/ways", "verdict/leak",
                                                      "verdict/static_leak"])]:
            Path(shutil.copy(path, folder)).chmod(0o755)
        (folder / "text").write_text("no program\n")
        (folder / "text").chmod(0o755)
        yield Workspace(folder)
        # A collector outlives the programs that a test kills, and may still be saving them here.
        eventually(lambda: shutil.rmtree(folder, ignore_errors=True) or not folder.exists())


def gate(work, way, *argv, options="", before=()):
    """Runs a program with `exitcode`, after a control run that may skip the test."""
    work.skip_unless_permitted(*argv)
    options = f"exitcode={GATE}:{options}"
    if way == "preload":
        return work.preload(*argv, options=options, library=work / "libpuddle.so")
    return work.run(*before, "./puddle", "run", "-o", "out", "--", *argv,
                    env={"PUDDLE_OPTIONS": options})


def as_json(work, path="out"):
    return json.loads(work.puddle("report", "--format", "json", path).stdout)


def losses(log):
    return [each["lost"] for each in log.summaries if each["lost"] != NONE]


def assert_finds_the_leak(run):
    screen = Log(run.stderr)
    assert (run.status, screen.summary["lost"]) == (GATE, LEAK), run.stderr
    assert "drop_block" in screen.stacks[0].functions and "no verdict" not in screen


class TestRecordsArrive:
    @pytest.mark.parametrize("then", [[], ["./leak"]], ids=["fork", "exec"])
    @pytest.mark.parametrize("case", [
        "as_another_user", "without_a_network", "without_a_network_or_descriptors",
        "in_another_pid_namespace", "without_file_size", "without_descriptors", "without_sockets"])
    def test_whatever_a_process_has_given_up(self, work, case, then):
        run = gate(work, "run", "./ways", case, *then)
        assert_finds_the_leak(run)
        assert losses(run.log) == [LEAK]
        assert as_json(work)["totals"]["lost_bytes"] == 100

    def test_in_another_root(self, work):
        assert_finds_the_leak(gate(work, "run", "./ways", "in_another_root"))

    def test_when_the_command_itself_may_write_no_file(self, work):
        run = gate(work, "run", "./leak", before=["prlimit", "--fsize=0"])
        assert_finds_the_leak(run)
        assert "could not all be written" in run.stderr

    def test_on_a_full_disk(self, work):
        fill = ("mount -t tmpfs -o size=64k none out || exit 77;"
                'cat /dev/zero >out/full 2>/dev/null; exec "$@"')
        (work / "out").mkdir()
        full = ["unshare", "-rm", "sh", "-c", fill, "sh"]
        if work.run(*full, "true").status != 0:
            pytest.skip("this machine does not permit it")
        assert_finds_the_leak(gate(work, "run", "sh", "-c", "./leak; true", before=full))

    def test_when_the_program_removes_the_folder(self, work):
        run = gate(work, "run", "sh", "-c", "./leak; sleep 0.2; rm -rf out")
        assert (run.status, Log(run.stderr).summary["lost"]) == (GATE, LEAK)

    @as_root
    def test_for_an_ordinary_user(self, work):
        work.path.chmod(0o777)
        assert_finds_the_leak(gate(work, "run", "./ways", "by_fork", before=AS_NOBODY))

    def test_under_a_strict_filter_the_screen_agrees_with_the_log(self, work):
        run = gate(work, "run", "./ways", "with_few_system_calls")
        assert Log(run.stderr).summary == run.log.summary and "ending" not in run.log.summary
        assert run.status == GATE and "its leak scan could not be made" in run.stderr

    def test_a_ledger_survives_its_collector(self, work):
        with work.start("./puddle", "run", "-o", "out", "--exitcode=23", "./ways",
                        "wait_after_a_refused_exec") as run:
            run.stdout.readline()
            eventually(lambda: list((work / "out").glob("*.ledger")))
            children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
            collector, = [int(pid) for pid in children
                          if Path(f"/proc/{pid}/comm").read_text() == "puddle-collect\n"]
            os.kill(collector, signal.SIGKILL)
            screen = run.communicate()[1]
        assert run.returncode == GATE and "collector was killed" in screen


@both_ways
@pytest.mark.parametrize("case", ["by_fork", "by_a_bare_fork", "by_a_raw_clone", "by_clone",
                                  "before_a_raw_exec", "before_refused_execs", "by_daemon",
                                  "as_another_user"])
def test_a_leak_fails_the_gate_and_is_logged_once(work, way, case):
    run = gate(work, way, "./ways", case)
    assert (run.status, losses(run.log)) == (GATE, [LEAK])
    assert "no verdict" not in run.stderr


class TestWhatIsNotMeasured:
    CASES = [(["./ways", how, "./static_leak"], "static_leak", "it is statically linked")
             for how in ["by_exec", "by_fork", "by_vfork", "by_posix_spawn"]] + [
        (["env", "-i", "./leak"], "leak", "it was started without this run's LD_PRELOAD"),
        (["sh", "-c", "LD_PRELOAD= ./leak; true"], "leak", "it was started without"),
        (["./ways", "by_system_with_no_environment", "./leak"], "sh", "it was started without"),
        (["sh", "-c", "./ways exit_past_libc; true"], "ways", "it ended without a report"),
        (["sh", "-c", "./ways be_killed; true"], "ways", "it ended without a report"),
        (["./ways", "outlive_the_parent"], "ways", "it was still running")]

    @both_ways
    @pytest.mark.parametrize("argv, name, reason", CASES)
    def test_fails_the_gate_by_name(self, work, way, argv, name, reason):
        run = gate(work, way, *argv)
        assert run.status == GATE
        named, = re.findall(r"(?m)^puddle: no verdict from (\S+?)(?: \(pid \d+\))?: (.*)",
                            run.stderr)
        assert named[0] == name and named[1].startswith(reason)
        assert "programs=" in run.stderr and "unmeasured=allow" in run.stderr

    @pytest.mark.parametrize("options", ["", "log=chosen.log", "exitcode=23,unmeasured=allow"])
    @pytest.mark.parametrize("argv, name, reason", CASES[:7])
    def test_is_named_in_the_bare_preloads_log(self, work, options, argv, name, reason):
        run = work.preload(*argv, options=options, library=work / "libpuddle.so")
        assert (run.status, run.stderr) == (0, "")
        log = "".join(path.read_text() for path in work.path.glob("*.log"))
        named, = re.findall(r"(?m)^puddle: no verdict from (\S+?)(?: \(pid \d+\))?: (.*)", log)
        assert named[0] == name and named[1].startswith(reason)
        assert "fails the run" not in log

    @both_ways
    @pytest.mark.parametrize("options", ["unmeasured=allow", "programs=ways"])
    @pytest.mark.parametrize("how", ["by_exec", "by_posix_spawn"])
    def test_can_be_accepted(self, work, way, options, how):
        assert gate(work, way, "./ways", how, "./static_leak", options=options).status == 0

    def test_a_first_process_that_exits_past_libc(self, work):
        assert gate(work, "run", "./ways", "exit_past_libc").status == GATE

    def test_is_never_clean_afterwards(self, work):
        gate(work, "run", "./ways", "by_vfork", "./static_leak", options="unmeasured=allow")
        report = as_json(work)
        assert report["outcome"] == "incomplete"
        assert [each["program"] for each in report["incidents"]] == ["static_leak"]

    def test_a_preloaded_process_that_can_write_nothing(self, work):
        run = gate(work, "preload", "sh", "-c", "ulimit -f 0; ./leak; true")
        assert run.status == GATE and "100 bytes lost" in run.stderr

    @pytest.mark.parametrize("script, status", [("exit 3", 3), ("kill -TERM $$", -signal.SIGTERM)])
    def test_a_first_process_that_stands_in_ends_as_its_program_does(self, work, script, status):
        assert gate(work, "preload", "env", "-i", "sh", "-c", script).status == status

    @both_ways
    @pytest.mark.parametrize("options", ["", "mode=fast", "leaks=off", "forks=off"])
    def test_a_clean_tree_passes(self, work, way, options):
        script = "./ways by_posix_spawn true | cat; ./text 2>&-; sleep 9 & kill $!; exec true"
        run = gate(work, way, "sh", "-c", script, options=options)
        assert run.status == 0, run.stderr


class TestACrash:
    @pytest.mark.parametrize("argv", [["./ways", "crash"], ["sh", "-c", "./ways crash; true"]])
    def test_leads_the_report(self, work, argv):
        run = gate(work, "run", *argv, options="unmeasured=allow")
        assert run.status != 0
        for text in [run.stderr, work.puddle("report", "out").stdout, run.log.text]:
            stack = Log(text).stacks[0]
            assert stack.heading.startswith("Crash: ways") and stack.functions[0] == "write_to_null"
        assert as_json(work)["outcome"] == "crashed"
        saved = work.puddle("report", "--format", "snapshot", "--output", "whole", "out")
        assert (saved.status, as_json(work, "whole")["outcome"]) == (0, "crashed")

    def test_fails_the_bare_gate(self, work):
        assert gate(work, "preload", "sh", "-c", "./ways crash; true").status == GATE


def test_an_error_names_the_process_that_made_it(work):
    run = gate(work, "run", "sh", "-c", "./ways overflow; true")
    error = Log(run.stderr).error.fields
    own, = [each for each in run.log.summaries if each["errors"] == 1]
    assert (error["program"], error["pid"]) == ("ways", own["pid"])


class TestRunningProcesses:
    @staticmethod
    def snapshot(work, *words):
        taken = work.puddle("snapshot", "--output", "now", *words)
        assert taken.status == 0, taken.stderr
        return Log(work.puddle("report", "now").stdout).summary

    def test_after_a_refused_exec(self, work):
        with work.start("./puddle", "run", "-o", "out", "./ways",
                        "wait_after_a_refused_exec") as run:
            pid = int(run.stdout.readline())
            assert self.snapshot(work, "--scan", pid)["lost"] == LEAK
            os.kill(pid, signal.SIGKILL)
            run.communicate()
        report = as_json(work)
        assert (report["processes"], report["process"]["ending"]) == ([], "unfinished")

    @as_root
    def test_a_tree_with_a_worker_of_another_user(self, work):
        with work.start("./puddle", "run", "-o", "out", "./ways", "wait_in_a_worker") as run:
            worker = int(run.stdout.readline())
            first = Path(f"/proc/{worker}/stat").read_text().split()[3]
            assert self.snapshot(work, "--scan", worker)["lost"] == LEAK
            assert self.snapshot(work, "--scan", first)["lost"] == (140, 2)
            assert self.snapshot(work, "--scan", "--alone", first)["lost"] == (40, 1)
            assert self.snapshot(work, run.pid)["live"] == (140, 2)

    def test_nothing_outside_the_run_can_add_to_it(self, work):
        with work.start("./puddle", "run", "-o", "out", "./ways",
                        "wait_after_a_refused_exec") as run:
            run.stdout.readline()
            assert self.send(work, kind=1, payload=b"intruder\0it is static\0") == b""
            assert "intruder" not in run.communicate()[1]

    @as_root
    def test_no_other_user_can_read_it(self, work):
        with work.start("./puddle", "run", "-o", "out", "./ways",
                        "wait_after_a_refused_exec") as run:
            run.stdout.readline()
            assert self.send(work, kind=12) != b""
            assert self.send(work, kind=12, user=65534) == b""

    @staticmethod
    def send(work, kind, payload=b"", user=None):
        """Sends the run's collector an event without the secret, and returns the reply's start."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line:
            line.connect(str(work / "out/puddle.socket"))
            event = struct.pack("QQIIIHH", 0, 0, 0, 0, len(payload), kind, 0) + payload
            subprocess.run(["cat"], input=event, stdout=line, user=user, check=True)
            return line.recv(64)


def test_the_collector_ends_with_the_last_process(work):
    with work.start("./puddle", "run", "-q", "-o", "out",
                    "sh", "-c", "cat <&0 >/dev/null & echo $!",
                    stderr=subprocess.DEVNULL) as run:
        reader = int(run.stdout.readline())
        run.stdin.close()
        eventually(lambda: state(reader) in "Z")
    eventually(lambda: not (work / "out/puddle.socket").exists())
    assert as_json(work)["outcome"] == "clean"


def test_a_clean_run_adds_nothing_to_the_folder_until_it_ends(work):
    script = "ls >/dev/null; exec sh -c '/bin/true; echo puddle.*'"
    run = work.preload("sh", "-c", script)
    assert run.stdout == "puddle.*\n"
    assert {"ls", "true", "sh"} == {each["program"] for each in run.log.summaries}


class TestSecrets:
    WORDS = ["--password=hunter2", "--api-key", "hunter2", "redis://me:hunter2@host/"]

    @both_ways
    def test_are_masked_in_every_file(self, work, way):
        run = gate(work, way, "./ways", "do_nothing", *self.WORDS)
        assert "--password=*** --api-key *** redis://me:***@host/" in run.log
        saved = [*work.path.glob("*.log"), *work.path.glob("out/*")]
        assert not any(b"hunter2" in path.read_bytes() for path in saved)

    def test_are_shown_on_request(self, work):
        run = gate(work, "preload", "./ways", "do_nothing", *self.WORDS, options="show_data=on")
        assert " ".join(self.WORDS) in run.log


class TestVersion1:
    """Saved by commit 3339d0d, from a program that loses 100 bytes and overruns a block."""

    @staticmethod
    def sample(work, name):
        packed = SOURCE / f"tests/system/inputs/version-1/{name}.gz"
        (work / name).write_bytes(gzip.decompress(packed.read_bytes()))
        return name

    def test_a_snapshot(self, work):
        run = work.puddle("report", self.sample(work, "snapshot"))
        log = Log(run.stdout)
        assert (run.status, log.summary["lost"], log.error.kind) == (0, LEAK, "overflow")
        assert "--token=***" in log and log.stack("allocated by malloc").frames

    def test_a_ledger(self, work):
        run = work.puddle("report", self.sample(work, "ledger"))
        log = Log(run.stdout)
        assert (run.status, log.summary["live"]) == (0, (110, 2))
        assert log.summary["ending"] == "unfinished" and len(log.stacks) == 2

    def test_a_log(self, work):
        run = work.puddle("report", self.sample(work, "log"))
        assert (run.status, run.stdout) == (0, (work / "log").read_text())

    def test_a_truncated_ledger_is_trouble(self, work):
        os.truncate(work / self.sample(work, "ledger"), 200_000)
        run = work.puddle("report", "ledger")
        assert run.status == 2 and "truncated" in run.stderr
