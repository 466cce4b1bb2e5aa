"""The gdb commands, as installed and with the library stripped, on live processes and cores."""
import re
import resource
import shutil
import subprocess

import pytest

from support import BUILD, LIBRARY, program

pytestmark = [pytest.mark.native, pytest.mark.names]

BLOCKS = program("debugger/blocks")
MODES = ["debug", "watch", "fast"]
LIVE = {"small": 40, "large": 5 << 20, "aligned": 8192, "grown": 3000, "item": 24, "marked": 56}
EVERYTHING = [*LIVE, "small + 7", "large + 3000000", "freed", "freed_large + 9",
              "mapping + 5", "arena + 204", "arena + 300"]
# Nothing may run in the program, and gdb need not read libc's debug data.
GDB = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off",
       "-iex", "set debug-file-directory", "-iex", "set may-call-functions off"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", BUILD, "--strip", "--prefix", folder / "first"],
                   check=True)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def ask(work, prefix):
    """Runs gdb, and gives what `puddle block` said of each expression, errors included."""
    def run(expressions, *target, first=()):
        commands = [f"source {prefix}/share/puddle/puddle-gdb.py", *first]
        for expression in expressions:
            commands += ["echo @@", f"puddle block {expression}"]
        words = [word for command in commands + ["echo @@"] for word in ("-ex", command)]
        output = work.run(*GDB, *words, *target, stderr=subprocess.STDOUT).stdout
        return dict(zip(expressions, output.split("@@")[1:-1], strict=True))
    return run


@pytest.fixture
def ask_live(work, ask):
    if "exited normally" not in work.run(*GDB, "-ex", "run", "/bin/true").stdout:
        pytest.skip("this machine does not let gdb trace a program")

    def run(expressions, case, options=""):
        return ask(expressions, "--args", BLOCKS, case,
                   first=[f"puddle preload {options}", "break ready", "run"])
    return run


def allow_cores():
    limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (limit, limit))


@pytest.fixture
def kernel_core(work):
    """Runs a command that crashes, and gives its core."""
    def run(*argv, env=None):
        work.run(*argv, env=env, preexec_fn=allow_cores)
        return next(work.path.glob("core*"), None)

    control = run(BLOCKS, "crash")
    if control is None:
        pytest.skip("this machine does not write a core into the current folder")
    control.unlink()
    return run


def launcher(work, prefix, way, mode):
    """The words before the program, and its environment."""
    if way == "run":
        return [prefix / "bin/puddle", "run", "--mode", mode, "--output", "out", "--"], None
    options = f"mode={mode}"
    if way == "output":  # the ledger is then a file on disk
        (work / "out").mkdir()
        options += ":output=out"
    return [], work.preload_env(options, prefix / "lib/libpuddle.so")


def has_stack(answer, verb, function):
    return re.search(rf"{verb} by .*\n    #0 {function} \S*blocks.c:\d+ .*\n    #1 main ", answer)


def assert_everything(answers, mode):
    for name, size in LIVE.items():
        assert f"is the start of a live block of {size:,} bytes" in answers[name]
    assert "at offset 7 of a live block of 40 bytes" in answers["small + 7"]
    assert "at offset 3000000 of a live block of 5,242,880 bytes" in answers["large + 3000000"]
    assert "of the pool nodes" in answers["item"]
    assert "at offset 5 of a live mapping of 65,536 bytes" in answers["mapping + 5"]
    assert "at offset 204 of a live block of 1,000 bytes" in answers["arena + 204"]
    if mode == "fast":
        assert "mode=fast records no stacks" in answers["small"]
        assert "the start of a free block at" in answers["freed"]
    else:
        assert all(has_stack(answers[name], "allocated", "make_blocks")
                   for name in [*LIVE, "freed"]), answers
        assert has_stack(answers["mapping + 5"], "mapped", "make_blocks")
        assert "is at offset 4 of a live item of 50 bytes" in answers["arena + 204"]
        assert "is the start of a released item of 50 bytes" in answers["arena + 300"]
        assert "allocated by realloc" in answers["grown"]
        assert "mark [Parser/read]" in answers["marked"]
        assert "the start of a freed block of 200 bytes" in answers["freed"]
    if mode == "debug":
        assert "at offset 9 of a freed block of 200,000 bytes" in answers["freed_large + 9"]
        assert has_stack(answers["freed"], "freed", "drop_blocks")
        assert has_stack(answers["arena + 300"], "released", "drop_blocks")
        assert has_stack(answers["freed_large + 9"], "freed", "drop_blocks")
    else:
        assert "live" not in answers["freed_large + 9"]
    assert not any("overwritten" in answer or "written to" in answer for answer in answers.values())


@pytest.mark.parametrize("mode", MODES)
def test_a_live_process(ask_live, mode):
    assert_everything(ask_live(EVERYTHING, "ready", f"mode={mode}"), mode)


@pytest.mark.parametrize("way, mode", [*(("run", mode) for mode in MODES), ("preload", "debug"),
                                       ("output", "debug")])
def test_a_core_from_the_kernel(work, prefix, ask, kernel_core, way, mode):
    words, env = launcher(work, prefix, way, mode)
    core = kernel_core(*words, BLOCKS, "crash", env=env)
    shutil.rmtree(work / "out", ignore_errors=True)
    assert_everything(ask(EVERYTHING, BLOCKS, core), mode)


def test_the_core_of_a_fork_child_has_its_parents_stacks(work, prefix, ask, kernel_core):
    core = kernel_core(*launcher(work, prefix, "run", "debug")[0], BLOCKS, "crash_in_child")
    assert_everything(ask(EVERYTHING, BLOCKS, core), "debug")


@pytest.fixture
def gcore(work):
    """Attaches to a command while it waits, and gives the core that gdb writes of it."""
    def run(*argv, env=None, coredump_filter=None):
        (work / "dumped").unlink(missing_ok=True)
        with work.start(*argv, env=env) as process:
            pid = process.stdout.readline().strip()
            if coredump_filter:
                with open(f"/proc/{pid}/coredump_filter", "w") as setting:
                    setting.write(coredump_filter)
            work.run(*GDB, "-p", pid, "-ex", "gcore dumped")
            process.communicate("\n")
            assert process.returncode == 0
        shutil.rmtree(work / "out", ignore_errors=True)
        return work / "dumped"

    if not run(BLOCKS, "stay").exists():
        pytest.skip("this machine does not let gdb attach")
    return run


@pytest.mark.parametrize("way", ["run", "preload"])
def test_a_core_from_gcore(work, prefix, ask, gcore, way):
    words, env = launcher(work, prefix, way, "debug")
    assert_everything(ask(EVERYTHING, BLOCKS, gcore(*words, BLOCKS, "stay", env=env)), "debug")


@pytest.mark.parametrize("coredump_filter", ["0x33", "0x3b"])
def test_gcore_takes_a_ledger_on_disk_only_on_request(work, prefix, ask, gcore, coredump_filter):
    env = launcher(work, prefix, "output", "debug")[1]
    core = gcore(BLOCKS, "stay", env=env, coredump_filter=coredump_filter)
    answer = ask(["small"], BLOCKS, core)["small"]
    assert "a live block of 40 bytes" in answer
    assert ("write 0x3b" in answer) == (coredump_filter == "0x33")
    assert bool(has_stack(answer, "allocated", "make_blocks")) == (coredump_filter == "0x3b")


def test_walls_and_damage(ask_live):
    expected = {"small + 40": "just past the end of a live block of 40 bytes at",
                "small + 43": "3 bytes past the end of a live block of 40 bytes",
                "small - 2": "2 bytes before a live block of 40 bytes",
                "large - 1": "1 byte before a live block of 5,242,880 bytes",
                "large + (5 << 20) + 9": "9 bytes past the end of a live block"}
    answers = ask_live([*expected, "overrun", "scribbled"], "damage")
    for expression, phrase in expected.items():
        assert phrase in answers[expression] and "in its wall" in answers[expression]
    assert "the wall after it is overwritten: 3 bytes from offset 100\n" in answers["overrun"]
    assert "written to after it was freed: 2 bytes from offset 17\n" in answers["scribbled"]


def test_guarded_blocks_and_the_faulting_address(ask_live):
    answers = ask_live(["", "small + 48", "item"], "touch_freed", "guard=all")
    assert "at offset 8 of a freed, guarded block of 200 bytes" in answers[""]
    assert has_stack(answers[""], "freed", "drop_blocks")
    assert re.search("8 bytes past the end of a live, guarded block of 40 .*on its guard page",
                     answers["small + 48"])
    assert re.search("guarded block of 24 bytes .* of the pool nodes", answers["item"])
    before = ask_live(["small - 1"], "ready", "guard=all:guard_side=start")["small - 1"]
    assert re.search("1 byte before a live, guarded .*on its guard page", before)


def test_the_core_of_a_guard_fault_knows_the_address(work, prefix, ask, kernel_core):
    core = kernel_core(BLOCKS, "touch_freed",
                       env=work.preload_env("guard=all", prefix / "lib/libpuddle.so"))
    assert "at offset 8 of a freed, guarded block of 200 bytes" in ask([""], BLOCKS, core)[""]


def test_what_is_no_block(ask_live):
    expected = {"0": "in no block", "-1": "in no block", "$sp": "in no block",
                "main": "in no block", "stale[1]": "read from freed memory",
                "*(char **) small": "never initialised", "small + 20000": "not in use",
                "small[3]@2": "at offset 3 of", "1.5": "neither an address nor an object",
                "nothing": 'No symbol "nothing"', "": "did not stop at a fault"}
    answers = ask_live(list(expected), "ready")
    assert {key: answers[key] for key in expected if expected[key] not in answers[key]} == {}


def test_a_frame_in_another_language_than_c(ask, ask_live):
    answers = ask(["0", "1"], program("leaks/named"), first=["puddle preload", "start"])
    assert all("is in no block" in answer for answer in answers.values())


def test_python_frames_keep_their_names(work, ask, ask_live):
    (work / "app.py").write_text("import ctypes\n"
                                 "def make():\n"
                                 "    return ctypes.create_string_buffer(5000)\n"
                                 "buffer = make()\n"
                                 "with open('address.gdb', 'w') as out:\n"
                                 "    print('set $buffer =', ctypes.addressof(buffer), file=out)\n"
                                 "ctypes.CDLL(None).abort()\n")
    answer = ask(["$buffer"], "--args", "/usr/bin/python3", "app.py",
                 first=["puddle preload", "run", "source address.gdb"])["$buffer"]
    assert "a live block of 5,000 bytes" in answer and re.search(r" make \S*app.py:3", answer)


def test_without_puddle_or_with_another_build(work, ask, ask_live):
    assert "no process or core file" in ask(["1"], BLOCKS)["1"]
    start = ["break ready", "run ready"]
    assert "has not loaded libpuddle.so" in ask(["small"], BLOCKS, first=start)["small"]

    image = LIBRARY.read_bytes()
    identity = image.index(b"\3\0\0\0GNU\0") + 8
    (work / "libpuddle.so").write_bytes(image[:identity] + b"\0" * 8 + image[identity + 8:])
    other = f"set exec-wrapper env LD_PRELOAD={work / 'libpuddle.so'}"
    assert "another build" in ask(["small"], BLOCKS, first=[other, *start])["small"]
