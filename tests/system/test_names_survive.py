"""Names outlast their files, and a file that cannot be read is never passed over in silence."""
import shutil
import subprocess

import pytest

from support import LIBRARY, program
from support.command import build, record, report

pytestmark = [pytest.mark.native, pytest.mark.names]

FUNCTIONS = ["xmalloc", "make_label", "lose_label", "main"]


def shell(work, script):
    subprocess.run(["sh", "-ec", script], cwd=work.path, check=True)


def kernel_can_copy_mappings(work):
    return work.run(program("rules/deleter"), "probe").status == 0


@pytest.fixture(params=["delete", "replace"])
def deleter(work, request):
    """Gives a function that returns the words of a program whose files vanish as it runs."""
    if not kernel_can_copy_mappings(work):
        pytest.skip("the kernel lacks MREMAP_DONTUNMAP for files")

    def prepare():
        shutil.copy(program("rules/deleter"), work / "app")
        shutil.copy(program("rules/deleted_plugin.so"), work / "plugin.so")
        for name in ["app.new", "plugin.so.new"]:
            shutil.copy(program("rules/owners"), work / name)
        return "./app", request.param
    return prepare


def places(log):
    return [(frame.function, frame.line is not None) for frame in log.stacks[0].frames[:4]]


DELETED = [("inlined_in_plugin", True), ("local_in_plugin", True), ("plugin_entry", True),
           ("main", True)]


def test_a_deleted_file_keeps_its_names_in_the_log(work, deleter):
    assert places(work.preload(*deleter()).log) == DELETED


def test_a_deleted_file_keeps_its_names_in_a_run(work, deleter):
    record(work, *deleter())
    log = report(work, "out")
    assert places(log) == DELETED
    assert "gave no names" not in log


def test_the_library_alone_reads_a_deleted_files_symbols(work, deleter):
    (work / "rules").write_text("leak:local_in_plugin")
    alone = shutil.copy(LIBRARY, work / "libpuddle.so")
    log = work.preload(*deleter(), library=alone, options="suppressions=rules:names=never").log
    assert (log.summary["lost"], log.summary["hidden"]) == ((0, 0), (64, 1))


def test_mini_debug_info(work):
    build(work, "-g")
    shell(work, """objcopy --only-keep-debug app mini
                   objcopy --strip-all --keep-symbol=lose_label --keep-symbol=main mini
                   xz mini; strip app; cp app bare
                   objcopy --add-section .gnu_debugdata=mini.xz app""")
    record(work, "./app")
    assert report(work, "out").stacks[0].functions[:3] == [None, "lose_label", "main"]
    shell(work, "truncate -s -40 mini.xz; objcopy --add-section .gnu_debugdata=mini.xz bare")
    assert work.preload("./bare").log.text.count("MiniDebugInfo is damaged") == 1


@pytest.mark.parametrize("flags, script, reason", [
    ("-g", "objcopy --compress-debug-sections=zstd app", "compressed with zstd"),
    ("-gdwarf-4 -gsplit-dwarf", "dwp -e app; rm *.dwo", ".dwp file"),
    ("-g -gsplit-dwarf", "rm *.dwo", ".dwo files"),
    ("-g", "echo nonsense >junk; objcopy --update-section .debug_info=junk app", "debug data"),
])
def test_debug_data_is_read_or_explained_once(work, flags, script, reason):
    """Which of the two depends on the installed libdw."""
    build(work, *flags.split())
    shell(work, script)
    record(work, "./app")
    for log in [report(work, "out"), work.preload("./app").log]:
        is_whole = log.stacks[0].functions[:4] == FUNCTIONS
        assert log.text.count(reason) == (0 if is_whole else 1)
        assert "lose_label" in log.stacks[0].functions


def test_a_run_keeps_the_names_of_findings_that_its_log_leaves_out(work):
    shutil.copy(program("rules/calls"), work / "app")
    record(work, "./app")
    rules = report(work, "--format", "suppressions", "out").text
    shutil.copy(program("rules/owners"), work / "app")
    assert report(work, "--format", "suppressions", "out").text == rules
    assert "fun:by_wcsdup" in rules


def test_a_run_keeps_the_names_of_a_clean_childs_sites(work):
    shutil.copy(program("leaks/shapes"), work / "app")
    record(work, "sh", "-c", "./app held_by_global; true")
    (work / "app").unlink()
    assert "held_by_global;make_node" in report(work, "--format", "folded", "out").text


def test_each_build_within_one_run_has_its_own_names(work):
    """Neither has a build id, and they run from one path."""
    build(work, "-g", "-Wl,--build-id=none", output="first")
    build(work, "-g", "-Wl,--build-id=none", "-Dlose_label=second_build", output="second")
    named = "until grep -qs lose_label out/puddle.log; do sleep 0.05; done"
    script = f"cp first app; ./app; {named}; rm app; cp second app; ./app"
    assert "second_build" in record(work, "sh", "-c", script).log
