"""Real software behaves as without Puddle, with no false finding. More is in long_software.py."""
import pytest

from support.software import INPUTS, TOOLCHAIN, assert_unharmed, command

pytestmark = pytest.mark.native

PYTHON = """
import concurrent.futures as futures, ctypes, hashlib, json, mmap, os, signal, sqlite3, subprocess
def digest(count):
    return hashlib.md5(json.dumps([{"n": str(n)} for n in range(count)]).encode()).hexdigest()
for pool in futures.ProcessPoolExecutor, futures.ThreadPoolExecutor:
    with pool(3) as workers:
        print(*workers.map(digest, range(0, 30000, 3000)), flush=True)
print(sqlite3.connect(":memory:").execute("select hex(zeroblob(9))").fetchall())
print(ctypes.CDLL(None).strlen(b"four"), mmap.mmap(-1, 1 << 20).find(b"x"))
print(subprocess.check_output(["echo", "from a child"]), signal.getsignal(signal.SIGINT))
"""

MAKEFILE = """
.PHONY: all
all: $(patsubst %.c,%.o,$(notdir $(wildcard $(VPATH)/*.c))); @ar rcD parts.a $^; md5sum parts.a
%.o: %.c; @cc -O1 -c $< -o $@
"""


def test_git(work):
    # seq loses a block in coreutils 8.
    assert_unharmed(work, command("bash", INPUTS / "repository.sh"), leaky=["git", "seq"])


def test_python(work):
    assert_unharmed(work, command("python3", "-B", "-c", PYTHON))


def test_perl(work):
    assert_unharmed(work, command("perl", INPUTS / "workers.pl"), leaky=["perl"])


def test_parallel_make(work):
    (work / "Makefile").write_text(MAKEFILE)
    (work / "parts").mkdir()
    for number in range(4):
        (work / f"parts/part{number}.c").write_text(
            f'#include <stdio.h>\nint part{number}(int n) {{ return printf("%d", n / 7); }}\n')
    assert_unharmed(work, command("make", "-j4", "-f", work / "Makefile",
                                  f"VPATH={work / 'parts'}"), leaky=TOOLCHAIN)
