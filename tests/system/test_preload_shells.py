"""Shells fork, exec, juggle descriptors and live on signals. They must not notice Puddle."""
import fcntl
import os
import pty
import re
import termios

import pytest

from support.host import both_modes

pytestmark = pytest.mark.native

SCRIPTS = {
    "pipelines": "yes | head -n 2; echo $?; seq 5 | sort -r | (read a; echo $a; cat)",
    "subshells": "(exit 3); echo $?; a=$( (echo in; exit 4) ); echo $a $?; (cd /; (pwd)); exit 5",
    "exec": "(exec echo one); (exec ./absent); echo $?; exec sh -c 'echo two; exit 6'",
    "a_script_with_no_first_line": "echo 'echo $1' >script; chmod +x script; ./script ran",
    "descriptors": "exec 3>a 4>&1 9<&0; echo 3 >&3; ls /proc/$$/fd >b; exec 3>&-; cat a b >&4",
    "closed_streams": "(exec <&- >&- 2>&-; ls; exit 7); echo $?; ls /proc/self/fd <&-",
    "traps": "trap 'echo usr' USR1; trap 'echo bye' EXIT; kill -USR1 $$; trap; trap - USR1; trap",
    "ignored_signals": "nohup sh -c 'kill -1 $$'; trap '' HUP; sh -c 'kill -1 $$; echo alive'",
    "children_die": "for s in TERM INT HUP PIPE USR1; do sh -c \"kill -$s \\$\\$\"; echo $?; done",
    "dying_itself": "trap 'echo term; trap - TERM; kill $$' TERM; kill $$; echo not reached",
    "background": "sh -c 'exit 8' & wait $!; echo $?; sh -c 'kill -INT $$; echo deaf' & wait",
    "blocked_and_ignored_masks": "trap '' QUIT; grep -E 'Sig(Blk|Ign|Pnd)' /proc/self/status",
    "limits": "(ulimit -n 4; /bin/echo few); (ulimit -f 0; /bin/true); (ulimit -s 128; ls -d)",
}


def without_pids(text):
    return re.sub(r" +\d+ (?=[A-Z])", " PID ", text)


@both_modes
@pytest.mark.parametrize("name", SCRIPTS)
@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_a_script_behaves_as_without_puddle(work, shell, name, mode):
    plain = work.run(shell, "-c", SCRIPTS[name])
    run = work.preload(shell, "-c", SCRIPTS[name], options=f"mode={mode}:names=never",
                       env={"TMPDIR": work.path})
    assert (run.status, run.stdout, without_pids(run.stderr)) == (
        plain.status, plain.stdout, without_pids(plain.stderr))
    assert run.log.errors == []
    assert run.pid in [summary["pid"] for summary in run.log.summaries]


JOBS = """set -m
sh -c 'kill -TSTP $$; echo resumed; exit 3'; echo stopped $?
fg >/dev/null; echo ended $?
sh -c 'kill -STOP $$; exit 4'; bg >/dev/null; wait %1; echo ended $?
sh -c 'kill -QUIT 0' | cat; echo the shell is in another group
"""


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_job_control_on_a_terminal(work, shell):
    def transcript(start, **how):
        ours, theirs = pty.openpty()
        run = start(shell, "-c", "ulimit -c 0\n" + JOBS, stderr=theirs,
                    preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0), **how)
        os.close(theirs)
        os.close(ours)
        return run.status, run.stdout
    plain = transcript(work.run)
    assert "stopped 148\nresumed\nended 3\nended 4\n" in plain[1]
    assert transcript(work.preload, options="log=run.log") == plain
    assert "killed by SIGQUIT" in (work / "run.log").read_text()
