"""Plug-ins, other preloads and programs that bring part of an allocator themselves."""
import shutil

import pytest

from support import LIBRARY
from support.host import NONE, as_without_puddle, assert_loses, both_modes, host, preload

LEAK = (40, 1)
PLUGIN = host("first_plugin.so")
WRAPPER = host("wrapping_plugin.so")


@pytest.mark.parametrize("preloads", [[LIBRARY], [LIBRARY, WRAPPER], [WRAPPER, LIBRARY]],
                         ids=["alone", "before", "after"])
def test_allocating_before_any_constructor_and_inside_another_preload(work, preloads):
    run = preload(work, "early", library=":".join(map(str, preloads)), options="log=run.log",
                  env={"WORD": "seen"})
    assert (run.status, run.stdout, run.stderr, run.logs) == (0, "seen\n", "", [work / "run.log"])
    assert_loses(run.log.summary, LEAK)
    assert "lose_early" in run.log.stack("by malloc").functions


@pytest.mark.native
def test_beside_an_audit_library(work):
    run = preload(work, "loader", "plainly", PLUGIN, env={"LD_AUDIT": host("audit_plugin.so")})
    assert (run.status, run.stderr) == (0, "")
    assert_loses(run.log.summary, LEAK)


@both_modes
@pytest.mark.parametrize("case", ["plainly", "deeply", "deeply_and_lazily"])
def test_blocks_pass_between_host_and_plugin(work, case, mode):
    run = as_without_puddle(work, "loader", case, PLUGIN, options=f"mode={mode}")
    assert (run.status, run.log.errors) == (0, [])
    assert run.stdout == ("plug-in\n" if case == "deeply" else "")
    if mode == "debug":
        assert_loses(run.log.summary, LEAK)


def test_a_plugin_in_its_own_namespace_works(work):
    run = as_without_puddle(work, "loader", "in_a_new_namespace", PLUGIN)
    assert run.status == 0
    assert_loses(run.log.summary, LEAK)


def test_frames_in_unloaded_plugins_keep_their_names(work):
    run = preload(work, "loader", "one_after_another", PLUGIN, host("second_plugin.so"))
    assert_loses(run.log.summary, (300, 2))
    lost = [stack.frames[0] for stack in run.log.stacks if "by malloc" in stack.heading][:2]
    assert [(frame.module, frame.function) for frame in lost] == [
        ("second_plugin.so", "keep_other"), ("first_plugin.so", "keep_first")]


def test_a_rule_matches_an_unloaded_plugin_by_name(work):
    (work / "rules").write_text("leak:first_plugin.so\n")
    run = preload(work, "loader", "one_after_another", PLUGIN, host("second_plugin.so"), PLUGIN,
                  options="suppressions=rules")
    assert (run.log.summary["lost"], run.log.summary["hidden"]) == ((200, 1), (200, 2))


@pytest.mark.parametrize("name", ["first_plugin.so", "$ORIGIN/first_plugin.so"])
def test_the_programs_runpath_and_origin(work, name):
    assert_loses(as_without_puddle(work, "loader", "plainly", name).log.summary, LEAK)


def test_a_plugins_runpath(work):
    (work / "near").mkdir()
    shutil.copy(host("second_plugin.so"), work / "near/neighbour.so")
    run = as_without_puddle(work, "loader", "through_a_plugin", shutil.copy(PLUGIN, work.path),
                            "neighbour.so")
    assert run.status == 0
    assert_loses(run.log.summary, NONE)


def test_dlerror_is_left_alone(work):
    assert "no-such-plugin.so" in preload(work, "loader", "with_an_error_pending").stdout


def test_the_tls_of_a_hundred_plugins_holds_blocks(work):
    copies = [shutil.copy(PLUGIN, work / f"copy{number}.so") for number in range(100)]
    run = preload(work, "loader", "many_with_tls", *copies)
    assert run.status == 0 and run.log.summary["reachable"][0] > 101 * 1000
    assert_loses(run.log.summary, NONE)


@pytest.mark.parametrize("case", ["while_others_hold_its_locks", "with_registered_unwind_tables"])
def test_no_lock_of_the_loader_or_of_libgcc_is_needed(work, case):
    run = preload(work, "loader", case, PLUGIN)
    assert run.status == 0
    assert_loses(run.log.summary, LEAK)


@pytest.mark.parametrize("case", ["to_throw", "to_throw_deeply"])
@pytest.mark.parametrize("plugin", ["throwing_plugin.so", "static_throwing_plugin.so"])
def test_a_c_host_with_a_cxx_plugin(work, case, plugin):
    run = as_without_puddle(work, "loader", case, host(plugin))
    assert run.stdout == "caught\n"
    assert_loses(run.log.summary, NONE)


@pytest.mark.parametrize("name", ["some_operators", "only_new", "static_operators"])
def test_partly_replaced_operators_raise_no_alarm(work, name):
    run = as_without_puddle(work, name)
    assert run.status == 0
    assert_loses(run.log.summary, NONE)


def test_a_program_with_its_own_malloc_is_not_measured(work):
    run = as_without_puddle(work, "own_malloc")
    assert run.stdout == "done\n" and "verdict: not measured" in run.log
    assert {run.log.summary[key] for key in ("lost", "errors", "allocations")} == {"unmeasured"}


def test_nor_is_one_with_another_allocator_preloaded_first(work):
    run = preload(work, "findings", "leaks", library=f"libc.so.6:{LIBRARY}")
    assert run.status == 0 and "verdict: not measured" in run.log and "libc.so.6" in run.log
