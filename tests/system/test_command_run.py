"""`puddle run` stands in for the program, accounts for its whole tree, and says what it cannot."""
import os
import pty
import re
import select
import shutil
import signal
import stat
import subprocess

import pytest

from support import COMMAND, LIBRARY, Log, program
from support.command import build, eventually, record, report, server, state

pytestmark = pytest.mark.native

LEAKY = program("command/inlined")
SIGNALS = program("command/signals")


def test_streams_and_status_pass_through(work):
    run = record(work, "sh", "-c", "cat; echo own >&2; exit 7", stdin="fed\n")
    assert (run.status, run.stdout) == (7, "fed\n")
    assert run.stderr.startswith("own\n")


def test_the_screen_has_the_process_and_its_findings(work):
    screen = Log(record(work, LEAKY).stderr)
    assert re.search(r"\d+  inlined: 40 bytes lost in 1 block, no errors; exited with 0",
                     screen.text)
    assert screen.stacks[0].functions[:2] == ["xmalloc", "make_label"]
    assert f"more: puddle report {work / 'out'}\n" in screen
    assert "\033" not in screen
    assert record(work, LEAKY, flags=["--quiet"]).stderr == ""


def test_by_default_the_program_sees_no_new_file(work):
    (work / "here").mkdir()
    run = work.puddle("run", "ls", "-A", cwd=work / "here", env={"TMPDIR": work.path})
    assert run.stdout == ""
    folder, = work.path.glob("puddle.ls.*")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert report(work, folder).summary["program"] == "ls"


def test_the_program_inherits_descriptors_and_signal_settings(work):
    def set_up():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    argv = ["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"]
    plain = work.run(*argv, preexec_fn=set_up)
    assert record(work, *argv, preexec_fn=set_up).stdout == plain.stdout


def test_closing_output_reaches_the_reader_at_once(work):
    with work.start(COMMAND, "run", "-o", "out", "sh", "-c", "exec >&-; read line") as run:
        assert run.stdout.read() == ""
        assert run.poll() is None


@pytest.mark.parametrize("name", ["TERM", "SEGV", "KILL", "PIPE"])
def test_death_by_signal_passes_through(work, name):
    run = record(work, "sh", "-c", f"kill -{name} $$")
    assert run.status == -signal.Signals["SIG" + name]
    assert f"killed by SIG{name}" in run.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(work, send):
    with work.start(COMMAND, "run", "-o", "out", SIGNALS) as run:
        run.stdout.readline()
        for _ in range(20):
            send(run.pid, signal.SIGRTMIN)
            os.kill(run.pid, signal.SIGRTMIN + 1)
            assert int(run.stdout.readline()) == signal.SIGRTMIN
            assert int(run.stdout.readline()) == signal.SIGRTMIN + 1
        run.send_signal(signal.SIGHUP)
        assert run.wait() == 3


def test_killing_the_command_kills_the_program(work):
    with server(work) as service:
        service.process.kill()
        eventually(lambda: state(service.pid) in ("", "Z"))


def test_stopping_the_program_alone_does_not_stop_the_command(work):
    with server(work) as service:
        os.kill(service.pid, signal.SIGSTOP)
        eventually(lambda: state(service.pid) == "T")
        os.kill(service.pid, signal.SIGCONT)
        service.process.stdin.close()
        assert service.process.wait(60) == 0


def test_job_control_in_a_terminal(work):
    ours, theirs = pty.openpty()
    seen = ""

    def expect(pattern):
        nonlocal seen
        while not (found := re.search(pattern, seen)):
            assert select.select([ours], [], [], 60)[0], f"no {pattern} in {seen!r}"
            seen += os.read(ours, 4096).decode()
        seen = seen[found.end():]
        return found

    shell = ["timeout", "--foreground", "-sKILL", "90", "setsid", "-c", "bash", "--norc", "-i"]
    with work.start(*shell, stdin=theirs, stdout=theirs, stderr=theirs, env={"TERM": "xterm"}):
        os.close(theirs)
        os.write(ours, f"{COMMAND} run -o out {SIGNALS}\n".encode())
        pid = int(expect(r"[\r\n](\d+)\r\n")[1])
        for _ in range(2):
            os.write(ours, b"\x1a")
            expect("Stopped")
            assert state(pid) == "T"
            os.write(ours, b"fg\n")
            eventually(lambda: state(pid) == "S")
        os.write(ours, b"\x03")
        expect(r"2\r\n")
        os.kill(pid, signal.SIGHUP)
        expect("exited with 3")
        os.write(ours, b"echo status=$?; exit\n")
        expect("status=3")
    os.close(ours)


def test_programs_that_cannot_be_run(work):
    record(work, LEAKY)
    assert record(work, "no-such-program").status == 127
    assert report(work, "out").summary["lost"] == (40, 1)
    (work / "text").write_text("")
    assert record(work, "./text").status == 126


def test_flags_apply_on_top_of_the_environment(work):
    env = {"PUDDLE_OPTIONS": "depth=3:walls=off:fill=off", "LD_PRELOAD": "libm.so.6"}
    flags = ["--depth=5", "--fill", "--on_error", "abort", "--show-data", "on", "--only", 'a:"b c']
    run = record(work, "printenv", "PUDDLE_OPTIONS", "LD_PRELOAD", flags=flags, env=env)
    options, preloads = run.stdout.splitlines()
    assert options == (f"output={work / 'out'} walls=off depth=5 on_error=abort show_data=on "
                       'only="a:""b c"')
    assert preloads == f"{LIBRARY}:libm.so.6"


@pytest.mark.parametrize("flag, words", [("--depth=deep", "bad value 'deep'"),
                                         ("--nonsense", "--nonsense"),
                                         ("--suppressions=absent", "absent: No such file")])
def test_a_bad_flag_runs_nothing(work, flag, words):
    run = record(work, "echo", "ran", flags=[flag])
    assert (run.status, run.stdout) == (125, "")
    assert words in run.stderr


def test_a_moved_tree_with_awkward_names(work):
    for source, place in [(COMMAND, "bin"), (LIBRARY, "lib")]:
        (work / "a b:c" / place).mkdir(parents=True)
        shutil.copy(source, work / "a b:c" / place)
    (work / "link").symlink_to(work / "a b:c/bin/puddle")
    run = work.run(work / "link", "run", "-o", "out", "sh", "-c", f"cd /; {LEAKY}; true")
    assert Log(run.stderr).summary["lost"] == (40, 1)
    record(work, LEAKY, output="it's: a \"name\"")
    assert report(work, "it's: a \"name\"").summary["lost"] == (40, 1)


def make_static(work):
    build(work, "-static")


def make_own_allocator(work):
    (work / "own.c").write_text("#include <stddef.h>\nstatic char heap[1 << 20]; static size_t n;"
                                "void *malloc(size_t size) { return heap + (n += size) - size; }"
                                "void free(void *block) { (void)block; }")
    build(work, "own.c")


def make_sanitized(work):
    build(work, "-fsanitize=address")


def make_setuid(work):
    if os.getuid() != 0 or os.statvfs(work.path).f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a file system that honours setuid")
    os.chown(build(work), 65534, -1)
    (work / "app").chmod(0o4755)


@pytest.mark.parametrize("make, words", [
    (make_static, "statically linked"), (make_own_allocator, "own allocator"),
    (make_sanitized, "sanitizer"), (make_setuid, "setuid")])
@pytest.mark.parametrize("first_line", [None, "#!./app -x", "#! /usr/bin/env -S A=1 ./app"])
def test_it_says_up_front_what_cannot_be_measured(work, make, words, first_line):
    make(work)
    (work / "script").write_text(f"{first_line}\n")
    (work / "script").chmod(0o755)
    run = record(work, "./script" if first_line else "./app",
                 env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert run.status == 0
    assert re.match(f"puddle: .* cannot be measured: .*{words}", run.stderr)
    assert "not measured" in run.stderr
    assert "not measured" in report(work, "out")


def test_an_exec_out_of_reach_is_not_clean(work):
    record(work, "env", "-i", LEAKY)
    log = report(work, "out")
    assert "inlined: not measured: it was started without" in log
    assert log.summary["scan"] == "partial"


def test_another_architecture_is_named(work):
    image = bytearray(build(work).read_bytes())
    image[18:20] = (2).to_bytes(2, "little")  # e_machine: SPARC
    (work / "app").write_bytes(image)
    assert "measured: it is built for another architecture" in record(work, "./app").stderr


def test_exitcode_covers_the_whole_tree(work):
    flags = ["--exitcode", "42"]
    run = record(work, "sh", "-c", f"{LEAKY}; echo $?", flags=flags)
    assert (run.status, run.stdout) == (42, "0\n")
    assert record(work, "sh", "-c", f"{LEAKY}; exit 5", flags=flags).status == 5
    assert record(work, "true", flags=flags).status == 0
    assert record(work, LEAKY).status == 0
    assert record(work, build(work, "-static"), flags=flags).status == 42


def test_suppressions_hold_in_any_folder(work):
    (work / "rules").write_text("leak:lose_label\n")
    run = record(work, "sh", "-c", f"cd /; {LEAKY}; true",
                 flags=["--exitcode=42", "--suppressions=rules"])
    assert run.status == 0
    assert Log(run.stderr).summary["hidden"] == (40, 1)


def test_a_reused_folder_forgets_the_run_and_keeps_the_rest(work):
    record(work, LEAKY)
    mine = ["notes.txt", "before.snapshot", "1.2.snapshot", "other.log"]
    for name in mine:
        (work / "out" / name).write_text("mine")
    record(work, "true")
    assert report(work, "out").summary["lost"] == (0, 0)
    assert Log.read(work / "out/puddle.log").summary["program"] == "true"
    assert [(work / "out" / name).read_text() for name in mine] == ["mine"] * len(mine)


def test_a_folder_in_use_is_refused(work):
    with server(work) as service:
        run = record(work, "true")
    assert run.status == 125
    assert f"process {service.pid} of an earlier run still records" in run.stderr


def test_a_run_inside_a_run_keeps_apart(work):
    record(work, COMMAND, "run", "-o", "inner", LEAKY)
    assert report(work, "inner").summary["lost"] == (40, 1)
    assert report(work, "out").summary["lost"] == (0, 0)


def test_a_daemon_is_shown_as_running_and_reports_later(work):
    with server(work) as service:
        feed = os.dup(service.process.stdin.fileno())
        daemon = service.tell("detach")
        try:
            assert service.process.wait(60) == 0
            screen = os.read(service.process.stderr.fileno(), 65536).decode()
            assert re.search(rf"{daemon}  server.*still running", screen)
            assert "not measured:" not in screen
            assert f"process {daemon} of an earlier run" in record(work, "true").stderr
            service.tell("lose 3")
        finally:
            service.process.stdin.close()
            os.close(feed)
        eventually(lambda: state(daemon) in ("", "Z"))
    assert report(work, "out").summary["lost"] == (300, 3)
    assert Log.read(work / "out/puddle.log").summaries[-1]["pid"] == daemon


def test_nothing_is_lost_to_sigkill(work):
    with server(work) as service:
        service.tell("grow 500")
        os.killpg(service.process.pid, signal.SIGKILL)
        eventually(lambda: state(service.pid) in ("", "Z"))
    ledger, = (work / "out").glob("*.ledger")
    for path in ["out", ledger]:
        log = report(work, path)
        assert log.summary["ending"] == "unfinished"
        assert log.summary["lost"] == "unmeasured"
        assert "in 500 blocks from remember" in log
    assert re.search(r"(?m)remember;malloc 500000$", report(work, "--format=folded", "out").text)


def test_a_killed_child_shows_its_live_bytes_beside_a_scanned_parent(work):
    run = record(work, "sh", "-c", f"{program('formats/sample')} 1000 A kill; true")
    for text in [run.stderr, report(work, "out").text]:
        assert "48,000 bytes in 1,000 blocks from fill_cache" in text.partition("not scanned")[2]


def test_a_thousand_processes_end_on_one_screen(work):
    run = record(work, "xargs", "-n1", "-P4", LEAKY, stdin="x\n" * 1000)
    screen = Log(run.stderr)
    assert screen.summary["lost"] == (40_000, 1000)
    assert "in 1,000 blocks from make_label" in screen
    assert len(run.stderr.splitlines()) <= 30
    assert run.log.text.count("40 bytes in 1 block from make_label") == 1000


def test_arguments_cannot_steer_the_terminal(work):
    shutil.copy(LEAKY, work / "\033[2Jx\nerror: y")
    run = record(work, "./\033[2Jx\nerror: y", stderr=subprocess.STDOUT)
    assert "\033" not in run.stdout
    assert Log(run.stdout).errors == []


def test_a_ledger_that_cannot_be_saved_is_reported(work):
    """The program waits for its ledger's first copy, and puts a folder in the way of the next."""
    script = """until [ -f out/$$.*.ledger ]; do sleep 0.2; done; set -- out/$$.*.ledger
                until rm $1 && mkdir $1; do :; done; kill -KILL $$"""
    run = record(work, "sh", "-c", script)
    assert "the run's files could not all be written: Is a directory" in run.stderr
