"""Leaks are found inside the pools of GLib, CPython and PHP, and programs do not notice."""
import json
import shutil

import pytest

from support import LIBRARY, program
from support.host import NONE
from support.valgrind import VALGRIND, valgrind_figures
from support.workspace import PLAIN_ENVIRONMENT

pytestmark = pytest.mark.native

EMBEDDER = program("runtimes/embedder")
GLIB = "libglib-2.0.so.0"
SWITCHED = "were switched to malloc"
OPAQUE = "cannot be seen"

PYTHON_LEAK = """
import ctypes
for number in range(1000, 1100):
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(b"x" * 200 + b"%d" % number))
"""
PYTHON_LOST = (100 * (33 + 204), 100)  # a bytes object has 33 bytes besides its data

PHP = ["php", "-n", "-d", "extension=ffi", "-r"]
PHP_LEAK = 'for ($n = 0; $n < 7; $n++) FFI::cdef()->new("char[100]", false);'

LEAKS = {"glib": ([EMBEDDER, "now", GLIB, "glib", 10], (240, 10)),
         "python": (["python3", "-c", PYTHON_LEAK], PYTHON_LOST),
         "php": ([*PHP, PHP_LEAK], (700, 7))}
SWITCHES = {"glib": {"G_SLICE": "always-malloc"}, "python": {"PYTHONMALLOC": "malloc"},
            "php": {"USE_ZEND_ALLOC": "0"}}
each_runtime = pytest.mark.parametrize("runtime", LEAKS)
each_loading = pytest.mark.parametrize("how", ["now", "lazy", "deep"])


def require(work, runtime):
    """Skips unless this machine has the runtime, in a version that pools."""
    probe = {"glib": f"from ctypes import *; exit(c_uint.in_dll(CDLL('{GLIB}'), "
                     "'glib_minor_version').value >= 76)",
             "python": "import ctypes"}
    if runtime == "php":
        has_it = (shutil.which("php", path=PLAIN_ENVIRONMENT["PATH"])
                  and work.run(*PHP, "exit(PHP_ZTS || PHP_VERSION_ID < 80100 || "
                                     "!extension_loaded('ffi') ? 1 : 0);").status == 0)
    else:
        has_it = work.run("python3", "-c", probe[runtime]).status == 0
    if not has_it:
        pytest.skip(f"no {runtime} with pools is installed")


def unharmed(work, *argv, options="", env=None):
    plain = work.run(*argv, env=env)
    run = work.preload(*argv, options=options, env=env)
    assert (run.status, run.stdout, run.stderr) == (plain.status, plain.stdout, plain.stderr)
    return run


def assert_finds(log, lost):
    found = [log.summary.get(key) for key in ("lost", "indirect", "errors", "scan")]
    assert found == [lost, NONE, 0, None]


@each_runtime
def test_a_leak_in_a_pool_is_found_as_valgrind_finds_it(work, runtime):
    require(work, runtime)
    argv, lost = LEAKS[runtime]
    log = unharmed(work, *argv).log
    assert_finds(log, lost)
    assert log.text.count(SWITCHED) == 1
    assert "=".join(*SWITCHES[runtime].items()) in log
    if runtime == "glib":  # the interpreters take Valgrind too long
        assert valgrind_figures(work.run(*VALGRIND, *argv).stderr)["lost"] == lost


@each_runtime
def test_a_descendant_fails_the_gate(work, runtime):
    require(work, runtime)
    run = work.puddle("run", "--exitcode", 23, "--", "sh", "-c", '"$@"; true', "sh",
                      *LEAKS[runtime][0])
    assert run.status == 23


@each_runtime
def test_the_users_own_switch_needs_no_note(work, runtime):
    require(work, runtime)
    argv, lost = LEAKS[runtime]
    log = unharmed(work, *argv, env=SWITCHES[runtime]).log
    assert_finds(log, lost)
    assert SWITCHED not in log and OPAQUE not in log


@pytest.mark.parametrize("runtime, options, env, cause", [
    *((runtime, options, {}, options) for runtime in LEAKS
      for options in ("runtimes=off", "mode=watch")),
    ("glib", "", {"G_SLICE": ""}, "G_SLICE has"),
    ("glib", "", {"G_SLICE": "all,Always_Malloc"}, "G_SLICE has"),
    ("python", "", {"PYTHONMALLOC": "pymalloc"}, "PYTHONMALLOC or"),
    ("php", "", {"USE_ZEND_ALLOC": "1"}, "USE_ZEND_ALLOC has")])
def test_a_pool_that_stays_opaque_is_never_clean(work, runtime, options, env, cause):
    require(work, runtime)
    flags = ["--" + options] if options else []
    run = work.puddle("run", "--output", "out", *flags, "--", *LEAKS[runtime][0], env=env)
    assert "partial scan" in run.stderr and OPAQUE in run.stderr and cause in run.stderr
    assert SWITCHED not in run.log
    report = json.loads(work.puddle("report", "--format", "json", "out").stdout)
    assert report["outcome"] == "incomplete"


@pytest.mark.parametrize("options, note", [("runtimes=off", OPAQUE), ("", SWITCHED)])
def test_a_fork_child_says_what_became_of_the_pools(work, options, note):
    code = "import os; os.wait() if os.fork() else os._exit(0)"
    log = work.preload("/usr/bin/python3", "-c", code, options=options).log
    assert [note in section for section in log.sections] == [True, True]


@each_runtime
def test_fast_mode_says_nothing_of_pools(work, runtime):
    require(work, runtime)
    log = unharmed(work, *LEAKS[runtime][0], options="mode=fast").log
    assert SWITCHED not in log and OPAQUE not in log


@each_loading
def test_glib_by_dlopen(work, how):
    require(work, "glib")
    run = unharmed(work, EMBEDDER, how, GLIB, "glib", 3)
    assert run.stdout == "unset unset\n"
    assert_finds(run.log, (72, 3))


def test_glib_that_is_loaded_at_the_start(work):
    require(work, "glib")
    run = work.preload(EMBEDDER, "now", GLIB, "glib", 3, env={"LD_PRELOAD": f"{LIBRARY} {GLIB}"})
    assert run.stdout == "unset unset\n"
    assert_finds(run.log, (72, 3))


@pytest.mark.parametrize("flags", ["-I", "-E", "-Xdev"])
def test_python_with_flags(work, flags):
    require(work, "python")
    log = unharmed(work, "python3", flags, "-c", PYTHON_LEAK).log
    assert log.summary["lost"][1] == 100 and "scan" not in log.summary


def python_library(work):
    return work.run("python3", "-c", "import sysconfig; "
                    "print(sysconfig.get_config_var('INSTSONAME'), end='')").stdout


@each_loading
def test_python_that_is_embedded_and_started_twice(work, how):
    log = work.preload(EMBEDDER, how, python_library(work), "python", "pass", PYTHON_LEAK).log
    assert log.summary["lost"][1] >= 100 and log.summary["errors"] == 0
    assert SWITCHED in log and OPAQUE not in log


def test_python_that_never_starts_is_no_gap(work):
    log = work.preload(EMBEDDER, "now", python_library(work), "python", options="runtimes=off").log
    assert_finds(log, NONE)


def test_python_sees_no_switch_and_loses_nothing(work):
    require(work, "python")
    run = unharmed(work, "python3", "-c", """
import ctypes, decimal, json, os, subprocess, sys, threading
before = sys.getallocatedblocks()
kept = [object() for _ in range(5000)]
print((sys.getallocatedblocks() - before) // 1000, "PYTHONMALLOC" in os.environ,
      ctypes.CDLL(None).getenv(b"PYTHONMALLOC"), b"MALLOC" in subprocess.check_output("env"))
""", options="programs=python3")
    assert run.stdout == "5 False 0 False\n"
    assert_finds(run.log, NONE)


def test_a_python_frame_as_large_as_an_arena_gets_its_memory(work):
    run = unharmed(work, "python3", "-c", """
def large(): return 7
large.__code__ = large.__code__.replace(co_stacksize=100_000)
print(large())
""")
    assert run.stdout == "7\n"


def test_live_python_objects_are_not_possibly_lost(work):
    """References to them point past the collector's header."""
    def possible(count):
        return work.preload("python3", "-S", "-c", "import os; kept = [(n, 'x') for n in "
                            f"range({count})]; import gc; gc.collect(); os._exit(0)"
                            ).log.summary["possible"][1]
    assert possible(5000) < possible(0) + 100


@each_loading
def test_php_that_is_embedded(work, how):
    require(work, "php")
    library = "libphp%s.so" % work.run(*PHP, 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;'
                                       ).stdout
    assert_finds(work.preload(EMBEDDER, how, library, "php", 5).log, (200, 5))


@pytest.mark.parametrize("script, output", [
    ('var_export([getenv("USE_ZEND_ALLOC"), getenv("USE_TRACKED_ALLOC"), `env | grep _ALLOC`]'
     ' === [false, false, null]);', "true"),
    ('function show() { foreach ([false, true] as $real) echo memory_get_usage($real) >> 23, '
     'memory_get_peak_usage($real) >> 23, " "; }'
     'show(); $text = str_repeat("x", 17 << 20); show(); $text .= str_repeat("y", 8 << 20); '
     'unset($text); echo memory_get_usage() >> 23, memory_get_peak_usage() >> 25, " ";'
     'echo memory_get_usage(true) > 100000, memory_get_usage() > 100000;',
     "00 00 22 22 01 11"),
    ('$text = str_repeat("x", 9 << 20); var_export(@ini_set("memory_limit", "4M"));', "false"),
    ('ini_set("memory_limit", "8M"); ini_set("display_errors", "0"); ini_set("log_errors", "0");'
     'register_shutdown_function(fn() => print(substr(error_get_last()["message"], 0, 30)));'
     'for ($n = 0; $n < 999; $n++) $kept[] = str_repeat("x", 99999);',
     "Allowed memory size of 8388608"),
    ('$a = new ArrayObject(["x$argc"]); $b = new stdClass; $a[] = $b; $b->f = fn() => $a;'
     '$list = ["y$argc"]; $list[] = &$list; (function ($kept) { exit("left"); })([$a]);',
     "left")], ids=["environment", "usage", "lower-limit", "limit", "cycles"])
def test_php_sees_no_switch_and_loses_nothing(work, script, output):
    require(work, "php")
    run = unharmed(work, *PHP, script, options="programs=php")
    assert run.stdout == output
    assert SWITCHED in run.log
    assert_finds(run.log, NONE)
