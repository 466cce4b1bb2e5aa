"""The log is where it should be, whatever the program does, and is nowhere else."""
import os
import pty
import shutil
import signal
import stat

import pytest

from support import LIBRARY, Log
from support.host import as_without_puddle, assert_loses, host, preload, real_kernel

LEAK = (40, 1)


def assert_whole(run):
    assert (run.status, run.stderr) == (0, "")
    assert run.log.error.kind == "double-free"
    assert_loses(run.log.summary, LEAK, errors=1)


def assert_reduced(log):
    """A scan may have lacked roots or been impossible, but it must not pass for clean."""
    summary = log.summaries[0]
    assert (log.error.kind, summary["errors"]) == ("double-free", 1)
    assert summary["lost"] == LEAK or summary["lost"] == "unmeasured" and "\nnote: " in log


@pytest.fixture
def spare(work):
    """The environment for a run whose temporary directory is inside the workspace."""
    (work / "tmp").mkdir()
    return {"TMPDIR": work / "tmp"}


def test_the_default_log_is_private_and_named_after_the_process(work):
    run = preload(work, "surroundings", "change_nothing", preexec_fn=lambda: os.umask(0))
    assert_whole(run)
    assert list(work.path.iterdir()) == [work / f"puddle.surroundings.{run.pid}.log"]
    assert stat.S_IMODE(run.logs[0].stat().st_mode) == 0o600


@pytest.mark.native
def test_the_program_does_not_see_the_default_log(work):
    run = work.preload("ls", "-A")
    assert (run.stdout, run.log.summary["program"]) == ("", "ls")


def test_the_program_sees_no_new_descriptor(work):
    run = preload(work, "surroundings", "count_descriptors")
    assert_whole(run)
    assert run.stdout == "3\n"


def test_a_run_starts_its_log_afresh(work):
    (work / "run.log").write_text("summary: pid=1 program=stale\n")
    assert_whole(preload(work, "surroundings", "change_nothing", options="log=run.log"))


@pytest.mark.parametrize("options", ["", "log=run.log"])
@pytest.mark.parametrize("case", [
    "close_the_streams", "reuse_the_streams", "change_directory", "clear_the_environment",
    "overwrite_the_title", "forbid_new_files",
    pytest.param("reuse_every_descriptor", marks=real_kernel)])
def test_it_survives(work, case, options):
    run = preload(work, "surroundings", case, options=options)
    assert_whole(run)
    assert run.logs[0].parent == work.path
    assert stat.S_IMODE(run.logs[0].stat().st_mode) == 0o600
    assert f"command: {host('surroundings')} {case}\n" in run.log
    if case.startswith("reuse"):
        assert (work / "data").read_text() == "data"


def test_stderr_gets_the_log_even_once_it_is_closed(work):
    run = preload(work, "surroundings", "close_the_streams", options="log=stderr")
    assert run.logs == []
    assert_loses(Log(run.stderr).summary, LEAK, errors=1)


@pytest.mark.parametrize("case", ["reuse_the_streams",
                                  pytest.param("reuse_every_descriptor", marks=real_kernel)])
def test_a_file_in_the_place_of_stderr_is_left_alone(work, spare, case):
    run = preload(work, "surroundings", case, options="log=stderr", env=spare)
    assert_whole(run)
    assert (work / "data").read_text() == "data"
    assert "it was closed" in run.log


def test_a_broken_pipe_on_stderr_does_not_kill(work):
    reader, writer = os.pipe()
    os.close(reader)
    run = preload(work, "surroundings", "change_nothing", options="log=stderr", stderr=writer)
    os.close(writer)
    assert run.status == 0


@real_kernel
@pytest.mark.parametrize("options", ["", "log=run.log"])
class TestLostRights:
    def test_chroot(self, work, options):
        run = preload(work, "surroundings", "change_root", options=options)
        assert run.status == 0 and list((work / "root").iterdir()) == []
        assert_reduced(run.log)
        assert run.log.error.stack("allocated").frames[0].module == "surroundings"

    def test_a_child_after_chroot(self, work, options):
        run = preload(work, "surroundings", "change_root_and_fork", options=options)
        assert (run.status, len(run.log.summaries)) == (0, 2)
        assert_reduced(run.log)

    @pytest.mark.parametrize("call", ["setuid", "seteuid", "setreuid", "setresuid"])
    def test_dropped_privileges(self, work, options, call):
        assert_whole(preload(work, "surroundings", "drop_privileges", call, options=options))

    def test_a_child_after_dropped_privileges(self, work, options):
        run = preload(work, "surroundings", "drop_privileges_and_fork", "setuid", options=options)
        child, parent = run.log.summaries
        assert_loses(child, LEAK, errors=1)
        assert_loses(parent, (0, 0))


@real_kernel
def test_with_neither_rights_nor_descriptor_it_goes_to_the_temporary_directory(work):
    """The user nobody cannot pass through the workspace's parents, and so goes through /proc."""
    (work / "tmp").mkdir()
    (work / "tmp").chmod(0o777)
    run = preload(work, "surroundings", "drop_privileges_and_close_everything", "setuid",
                  cwd=work / "tmp", env={"TMPDIR": "/proc/self/cwd"},
                  options=f"log={work / 'run.txt'}")
    assert_whole(run)
    assert "not permitted" in run.log
    assert (work / "tmp/data").read_text() == "data"


@pytest.mark.parametrize("options, cause", [("log=missing/run.log", "no such file"),
                                            ("log=tmp", "something else is there"),
                                            ("log=/dev/full", "no room")])
def test_an_impossible_log_falls_back_and_says_why(work, spare, options, cause):
    run = preload(work, "surroundings", "change_nothing", options=options, env=spare)
    assert_whole(run)
    assert run.logs[0].parent == work / "tmp" and cause in run.log


def test_a_directory_that_cannot_be_written(work, spare):
    assert_whole(preload(work, "surroundings", "change_nothing", cwd="/proc", env=spare))


@real_kernel
def test_a_full_disk(work, spare):
    (work / "disk").mkdir()
    run = preload(work, "surroundings", "fill_the_disk", cwd=work.path, env=spare,
                  options="log=disk/run.txt")
    assert_whole(run)
    assert "no room" in run.log


def test_a_limit_on_file_size_neither_kills_nor_leaves_empty_files(work, spare):
    run = preload(work, "surroundings", "limit_file_size", env=spare)
    assert (run.status, run.logs) == (0, [])


@pytest.mark.parametrize("plant", [os.symlink, os.link, lambda _, name: os.mkfifo(name)],
                         ids=["symlink", "link", "fifo"])
def test_what_is_planted_at_the_default_name_is_not_followed(work, spare, plant):
    victim = work / "victim"
    victim.write_text("data")
    run = preload(work, "surroundings", "change_nothing", env=spare,
                  preexec_fn=lambda: plant(victim, work / f"puddle.surroundings.{os.getpid()}.log"))
    assert (run.status, victim.read_text()) == (0, "data")
    log, = (work / "tmp").iterdir()
    assert_loses(Log.read(log).summary, LEAK, errors=1)


@real_kernel
@pytest.mark.parametrize("call", ["prctl", "seccomp"])
class TestSeccomp:
    @pytest.mark.parametrize("case", ["forbid_spawning", "forbid_spawning_and_exec"])
    def test_it_does_without_spawning(self, work, case, call):
        run = preload(work, "surroundings", case, call)
        assert (run.status, run.log.error.kind) == (0, "double-free")
        assert_loses(run.log.summaries[-1], LEAK, errors=1)
        assert run.log.error.stack("allocated").functions[0] == "free_twice"

    @pytest.mark.parametrize("mode", ["debug", "fast"])
    def test_glibcs_own_calls_are_enough(self, work, call, mode):
        run = preload(work, "surroundings", "allow_only_what_glibc_needs", call,
                      options=f"mode={mode}")
        assert run.status == 0
        assert run.log.summary["allocations"] > 64
        if mode == "debug":
            assert_reduced(run.log)

    @pytest.mark.parametrize("ending", ["exit", "fault", "alarm"])
    @pytest.mark.parametrize("forbidden, reports_a_signal", [
        ("rt_sigaction", False), ("rt_sigreturn", False), ("getpid", False), ("tgkill kill", False),
        ("gettid kill", False), ("tgkill rt_tgsigqueueinfo", True), ("gettid", True),
        ("rt_sigprocmask", True), ("futex", True)])
    def test_it_ends_as_it_would_have(self, work, call, ending, forbidden, reports_a_signal):
        run = as_without_puddle(work, "surroundings", "forbid_a_call_and_die", call, ending,
                                *forbidden.split())
        assert run.status == {"exit": 0, "fault": -signal.SIGSEGV, "alarm": -signal.SIGALRM}[ending]
        if ending != "alarm" or reports_a_signal:
            assert_loses(run.log.summary, LEAK)


@real_kernel
def test_a_scan_that_may_not_test_pages_finds_nothing_false(work):
    run = preload(work, "surroundings", "forbid_a_call_and_die", "prctl", "exit", "futex",
                  "rt_sigprocmask")
    assert (run.status, run.log.summary["lost"]) == (0, "unmeasured") and "sandbox" in run.log


@real_kernel
def test_strict_seccomp_does_not_kill(work):
    run = preload(work, "surroundings", "enter_strict_mode")
    assert (run.status, run.stdout, run.log.error.kind) == (0, "strict\n", "double-free")


@pytest.mark.parametrize("command", ["kill -SEGV $$", "echo junk", "exit 1"])
def test_a_failing_command_costs_only_file_names_and_lines(work, command):
    library = shutil.copy(LIBRARY, work.path)
    (work / "puddle").write_text(f"#!/bin/sh\necho noise >&2\n{command}\n")
    (work / "puddle").chmod(0o700)
    run = preload(work, "surroundings", "change_nothing", library=library)
    assert_whole(run)
    assert run.log.error.stack("allocated").functions[0] == "free_twice"


class TestOnATerminal:
    @staticmethod
    def screen(work, name, *words, **how):
        ours, theirs = pty.openpty()
        run = preload(work, name, *words, stderr=theirs, **how)
        os.write(theirs, b"end\n")
        with open(ours) as screen:
            lines = list(iter(screen.readline, "end\n"))
        os.close(theirs)
        return run, lines

    @pytest.mark.parametrize("case, verdict", [
        ("behave", "nothing lost, no errors"),
        ("change_nothing", "40 bytes lost in 1 block, 1 error"),
        ("close_the_streams", "40 bytes lost in 1 block, 1 error")])
    def test_one_line_gives_the_verdict_and_the_log(self, work, case, verdict):
        run, (line,) = self.screen(work, "surroundings", case)
        assert verdict in line and run.logs[0].name in line

    def test_a_crash_gets_its_line(self, work):
        _, lines = self.screen(work, "endings", "by_a_null_pointer")
        assert "40 bytes lost" in lines[0]

    def test_descendants_share_the_one_line(self, work):
        _, (line,) = self.screen(work, "trees", "leaky_children", 3)
        assert "40 bytes lost" in line and "3 other processes" in line

    def test_a_file_in_the_terminals_place_is_left_alone(self, work):
        _, (line,) = self.screen(work, "surroundings", "reuse_the_streams")
        assert "1 error" in line and (work / "data").read_text() == "data"

    def test_an_unmeasured_program_is_not_called_clean(self, work):
        _, (line,) = self.screen(work, "own_malloc")
        assert "not measured" in line
