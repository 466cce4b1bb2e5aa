"""Programs that are linked to another allocator work on Puddle's heap, and are measured."""
import functools

import pytest

from support import SOURCE, Workspace
from support.host import NONE, assert_loses, both_modes

pytestmark = pytest.mark.native

INPUTS = SOURCE / "tests/system/inputs/allocators"
LIBRARIES = {"jemalloc.c": "jemalloc", "tcmalloc.cpp": "tcmalloc_minimal",
             "mimalloc.c": "mimalloc", "collected.c": "gc"}
each_allocator = pytest.mark.parametrize("source", ["jemalloc.c", "tcmalloc.cpp", "mimalloc.c"])


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Builds one of the inputs, with its references bound at start or lazily."""
    folder = Workspace(tmp_path_factory.mktemp("allocators"))

    @functools.cache
    def build(source, binding="now"):
        library = "-l" + LIBRARIES[source]
        if folder.run("cc", "-shared", library, "-o", "control.so").status != 0:
            pytest.skip(f"{library} is not installed")
        output = folder / f"{LIBRARIES[source]}_{binding}"
        run = folder.run("c++" if source.endswith(".cpp") else "cc", "-g", "-w", "-fno-builtin",
                         "-pthread", f"-I{SOURCE}/tests/programs", INPUTS / source, library,
                         f"-Wl,-z,{binding}", "-o", output)
        assert run.status == 0, run.stderr
        return output
    return build


def assert_unharmed(work, mode, *argv):
    plain = work.run(*argv)
    run = work.preload(*argv, options=f"mode={mode}")
    assert (plain.status, run.status, run.stdout, run.stderr) == (0, 0, plain.stdout, plain.stderr)
    assert run.log.errors == []
    if mode == "debug":
        assert_loses(run.log.summary, NONE)


@both_modes
@each_allocator
@pytest.mark.parametrize("binding", ["now", "lazy"])
def test_extended_calls_mix_with_the_standard_ones(work, built, source, binding, mode):
    assert_unharmed(work, mode, built(source, binding), "mixed")


@both_modes
@pytest.mark.parametrize("source", ["jemalloc.c", "mimalloc.c"])
def test_a_heap_that_the_program_names_stays_the_allocators(work, built, source, mode):
    assert_unharmed(work, mode, built(source), "own_heap")


@each_allocator
def test_their_leaks_are_found_at_the_programs_own_call(work, built, source):
    log = work.preload(built(source), "leak").log
    assert_loses(log.summary, (1234, 2))
    assert log.stack(" by ").functions[0] in ("leak", "leak()")


@both_modes
@each_allocator
def test_bad_frees_are_still_refused(work, built, source, mode):
    run = work.preload(built(source), "misuse", options=f"mode={mode}")
    assert run.status == 0
    assert [error.kind for error in run.log.errors] == ["double-free", "invalid-free"]


def test_no_such_call_appears_in_a_program_without_the_allocator(work):
    probe = ("import ctypes; own = ctypes.CDLL(None); "
             "print([hasattr(own, name) for name in ('mallocx', 'tc_malloc', 'mi_malloc')])")
    assert work.preload("python3", "-c", probe).stdout == "[False, False, False]\n"


@both_modes
def test_the_boehm_collector(work, built, mode):
    assert_unharmed(work, mode, built("collected.c"))
