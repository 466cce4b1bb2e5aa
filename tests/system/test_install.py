"""The installed tree, moved away from where it was put, serves an ordinary user."""
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import BUILD, SOURCE, Log, Workspace, program

pytestmark = [pytest.mark.native, pytest.mark.names]

NOBODY = 65534
AS_A_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
CONSUMER = SOURCE / "tests/system/inputs/consumer"


@pytest.fixture(scope="module")
def prefix():
    # Not under pytest's own folder, which other users cannot enter.
    with tempfile.TemporaryDirectory(prefix="puddle-install.") as folder:
        os.chmod(folder, 0o755)
        first = Path(folder, "first")
        subprocess.run(["cmake", "--install", BUILD, "--prefix", first], check=True, umask=0o022)
        yield first.rename(Path(folder, "moved"))


@pytest.fixture
def home(prefix):
    """A workspace that the ordinary user can write, holding a program that leaks."""
    folder = Path(tempfile.mkdtemp(dir=prefix.parent))
    folder.chmod(0o777)
    Path(shutil.copy(program("leaks/named"), folder)).chmod(0o755)
    return Workspace(folder)


def assert_names_the_leak(log):
    assert log.summary["lost"] == (40, 1)
    assert log.stack("by operator new[]").frames[0].file.endswith("named.cpp")


def test_the_files(prefix):
    for name in ["bin/puddle", "bin/puddle-memcheck",
                 "lib/libpuddle.so", "include/puddle.h", "share/man/man1/puddle.1",
                 "share/bash-completion/completions/puddle", "share/doc/puddle/README.md"]:
        assert (prefix / name).is_file()


def test_the_preload_finds_its_command(prefix, home):
    assert_names_the_leak(
        home.preload("./named", library=prefix / "lib/libpuddle.so", **AS_A_USER).log)


@pytest.mark.parametrize("through_a_link", [False, True])
def test_the_command_finds_its_library(prefix, home, through_a_link):
    command = prefix / "bin/puddle"
    if through_a_link:
        (home / "link").symlink_to(command)
        command = home / "link"
    run = home.run(command, "run", "--output", "out", "--", "./named", **AS_A_USER)
    assert run.status == 0, run.stderr
    assert_names_the_leak(Log(home.run(command, "report", "out", **AS_A_USER).stdout))


def test_pkg_config(prefix, work):
    flags = work.run("pkg-config", "--cflags", "--libs", "puddle",
                     env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}).stdout.split()
    build = work.run("cc", CONSUMER / "main.c", "-o", "linked", *flags)
    assert build.status == 0, build.stderr
    run = work.run("./linked", env={"LD_LIBRARY_PATH": prefix / "lib"})
    assert (run.status, run.log.summary["lost"]) == (0, (24, 1))


def test_the_cmake_package(prefix, work):
    for step in (["-S", CONSUMER, "-B", ".", f"-DCMAKE_PREFIX_PATH={prefix}"], ["--build", "."]):
        build = work.run(shutil.which("cmake"), *step)
        assert build.status == 0, build.stdout + build.stderr
    assert work.run("./linked").log.summary["lost"] == (24, 1)

    without = work.run("./optional")
    assert (without.status, without.logs) == (0, [])
    preloaded = work.preload("./optional", library=prefix / "lib/libpuddle.so")
    assert "[Consumer/main]" in preloaded.log
