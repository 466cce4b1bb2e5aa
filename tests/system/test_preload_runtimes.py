"""C++ runtimes and garbage collectors work beside Puddle as they do alone."""
import pytest

from support import SOURCE, program
from support.host import NONE, assert_loses, both_modes, real_kernel

HOST = program("runtimes/plugin_host")
HANDLED = "thrown after 1\nnull after 2\n"


def plugin(name):
    return program(f"runtimes/{name}_plugin.so")


def unharmed(work, mode, *argv):
    plain = work.run(*argv)
    run = work.preload(*argv, options=f"mode={mode}")
    assert (run.status, run.stdout, run.stderr) == (0, plain.stdout, plain.stderr)
    assert run.log.errors == []
    # A C++ runtime that is unloaded does lose its emergency pool.
    if mode == "debug" and "close" not in argv:
        assert_loses(run.log.summary, NONE)
    return run


@both_modes
@pytest.mark.parametrize("how", ["keep", "close", "lazy"])
@pytest.mark.parametrize("names", [["static_handler", "handler"], ["handler", "static_handler"],
                                   ["handler", "static_handler", "handler", "static_handler"]],
                         ids="+".join)
def test_each_runtime_calls_its_own_new_handler(work, mode, how, names):
    run = unharmed(work, mode, HOST, how, *map(plugin, names))
    assert run.stdout == HANDLED * len(names)


@pytest.mark.native
def test_libcxx_beside_libstdcxx(work):
    source = SOURCE / "tests/programs/runtimes/handler_plugin.cpp"
    command = ["clang++-22", "-stdlib=libc++", "-shared", "-fPIC", source, "-o", "llvm.so"]
    if work.run("env", *command).status != 0:
        pytest.skip("Clang or libc++ is not installed")
    run = unharmed(work, "debug", HOST, "keep", plugin("handler"), work / "llvm.so")
    assert run.stdout == HANDLED * 2


@both_modes
@pytest.mark.parametrize("how", ["keep", "close", "lazy"])
def test_a_plugin_that_replaces_new_and_delete(work, mode, how):
    assert unharmed(work, mode, HOST, how, plugin("header")).stdout == "1 of its own\n"


@both_modes
def test_such_a_plugin_among_others_that_do_not(work, mode):
    unharmed(work, mode, HOST, "keep", plugin("handler"), plugin("header"), plugin("handler"))


def test_an_ordinary_plugin_is_checked_for_mismatches(work):
    assert work.preload(HOST, "keep", plugin("mismatch")).log.error.kind == "mismatched-free"


@real_kernel
def test_mismatches_are_still_found_after_a_new_handler_made_room(work):
    run = work.preload(program("runtimes/retried_new"))
    assert run.status == 0, run.stderr
    assert (run.log.error.kind, run.log.error.fields["size"]) == ("mismatched-free", 4)


@both_modes
def test_a_collector_can_read_all_of_puddles_data(work, mode):
    unharmed(work, mode, program("runtimes/data_reader"))
