"""A program that is built with a sanitizer runs as it does alone, and is listed as not measured."""
import functools
import re

import pytest

from support import LIBRARY, Workspace, program

pytestmark = pytest.mark.native

SOURCE_TEXT = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int count, char **words) {
    char *volatile block = malloc(8);
    for (int i = 0; i < count; i++)
        printf("%s\n", words[i]);
    fflush(stdout);
    if (strcmp(words[count - 1], "overflow") == 0)
        block[8] = 1;
    if (strcmp(words[count - 1], "preloads") == 0)
        puts(getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : "none");
    free(block);
    return 0;
}
"""

BUILDS = ["gcc -fsanitize=address", "gcc -fsanitize=thread", "gcc -fsanitize=leak",
          "gcc -fsanitize=address -static-libasan -s", "gcc -fsanitize=thread -static-libtsan -s",
          "gcc -fsanitize=leak -static-liblsan -s", "clang-22 -fsanitize=address",
          "clang-22 -fsanitize=address -shared-libsan "
          "-Wl,-rpath,$(clang-22 -print-resource-dir)/lib/linux",
          "clang-22 -fsanitize=thread", "clang-22 -fsanitize=leak", "clang-22 -fsanitize=memory"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @functools.cache
    def build(command=BUILDS[0]):
        folder = Workspace(tmp_path_factory.mktemp("sanitized"))
        if folder.run("sh", "-c", f"{command} -xc - -o checked && ./checked",
                      stdin=SOURCE_TEXT).status != 0:
            pytest.skip("it cannot be built here, or does not run alone")
        return folder / "checked"
    return build


def assert_listed(work, *argv):
    plain = work.run(*argv)
    run = work.preload(*argv)
    assert (run.status, run.stdout, run.stderr) == (0, plain.stdout, "")
    section, = [each for each in run.log.sections if "built with a sanitizer" in each]
    assert "verdict: not measured" in section and section.summaries[-1]["lost"] == "unmeasured"


@pytest.mark.parametrize("command", BUILDS)
def test_each_runtime_below_a_shell(work, built, command):
    assert_listed(work, "sh", "-c", f"{built(command)} one '' three; true")


@pytest.mark.parametrize("way", ["directly", "by_descriptor", "by_the_loader", "by_a_script",
                                 "by_a_raw_call"])
def test_however_it_is_started(work, built, way):
    checked = built()
    loader = re.search(r"interpreter: (.*)\]", work.run("readelf", "-l", checked).stdout)[1]
    (work / "script").write_text(f"#!{checked} option\n")
    (work / "script").chmod(0o755)
    assert_listed(work, *{
        "directly": [checked],
        "by_descriptor": ["python3", "-c", f"import os; os.execve(os.open('{checked}', 0), "
                                           "['renamed', 'word'], os.environ)"],
        "by_the_loader": [loader, "--inhibit-cache", checked, "word"],
        "by_a_script": [work / "script", "word"],
        "by_a_raw_call": [program("runtimes/raw_exec"), checked, "word"]}[way])


def test_the_sanitizer_still_finds_its_errors(work, built):
    run = work.preload(built(), "overflow")
    assert run.status == 1 and "heap-buffer-overflow" in run.stderr


@pytest.mark.parametrize("before, after, left", [("", "", "none"), ("", " libm.so.6", "libm.so.6"),
                                                 ("libm.so.6:", "", "libm.so.6:")])
def test_other_preloads_stay(work, built, before, after, left):
    run = work.preload(built(BUILDS[3]), "preloads", library=f"{before}{LIBRARY}{after}")
    assert run.stdout.splitlines()[-1] == left


@pytest.mark.parametrize("options, status", [("", 23), (":unmeasured=allow", 0),
                                             (":programs=sh", 0)])
def test_the_bare_preloads_gate(work, built, options, status):
    for argv in [built()], ["sh", "-c", f"{built()}; true"]:
        run = work.preload(*argv, options="exitcode=23" + options)
        assert (run.status, run.stdout) == (status, f"{built()}\n")


@pytest.mark.names
def test_the_commands_gate_names_it(work, built):
    run = work.puddle("run", "--exitcode", 23, "--", "sh", "-c", f"{built()}; true")
    assert (run.status, run.stdout) == (23, f"{built()}\n")
    assert run.stderr.count("checked: not measured: it is built with a sanitizer") == 1


def test_undefined_behaviour_checks_alone_are_no_obstacle(work, built):
    assert work.preload(built("gcc -fsanitize=undefined")).log.summary["lost"] == (0, 0)
