"""The checks on an allocator call's own arguments."""
import json

import pytest

from support import program


def run_claims(work, words, options=""):
    run = work.preload(program("calls/claims"), *words.split(), options=f"names=never:{options}")
    assert (run.status, run.stdout) == (0, "survived\n")
    return run.log


@pytest.mark.parametrize("size", [64, 4096, 1 << 20])
@pytest.mark.parametrize("words, detail", [
    ("new {} 0 delete 4 0", "gave its size as 4)"),
    ("new[] {} 0 delete[] 32 0", "gave its size as 32)"),
    ("new {} 64 delete 32 64", "gave its size as 32)"),
    ("malloc {} 0 free 32 0", "gave its size as 32)"),
    ("malloc {} 64 free 63 64", "gave its size as 63)"),
    ("new {} 64 delete 0 0", "no alignment, but the block was allocated with an alignment of 64"),
    ("new {0} 64 delete {0} 0", "gave no alignment"),
    ("new {} 0 delete 0 64", "an alignment of 64, but the block was allocated with no alignment"),
    ("new[] {} 64 delete[] 0 128", "of 128, but the block was allocated with an alignment of 64"),
    ("malloc {0} 64 free {0} 32", "of 32, but the block was allocated with an alignment of 64"),
])
def test_a_wrong_size_or_alignment_is_a_mismatched_free(work, words, detail, size):
    log = run_claims(work, words.format(size))
    assert log.error.kind == "mismatched-free" and detail in log.error
    assert (log.summary["errors"], log.summary["lost"]) == (500, (0, 0))


@pytest.mark.parametrize("size", [64, 4096, 1 << 20])
@pytest.mark.parametrize("options", ["", "guard=sample/7", "mode=fast"])
@pytest.mark.parametrize("words", [
    "new {0} 0 delete {0} 0", "new[] {0} 256 delete[] {0} 256", "new {} 8 delete 0 8",
    "realloc {0} 0 free {0} 0", "malloc {0} 64 free {0} 64", "malloc {} 64 free 0 0",
    "malloc {0} 64 free {0} 0",
])
def test_the_right_size_and_alignment_are_no_error(work, words, options, size):
    assert run_claims(work, words.format(size), options).summary["errors"] == 0


@pytest.mark.parametrize("arguments, expected", [
    ((4, -1, 0), [("underflow", -1), ("write-after-free", 4)]),
    ((4, -1, 1), [("write-after-free", -1), ("write-after-free", 4)]),
])
def test_damage_to_a_wall_does_not_hide_a_write_to_the_freed_block_beside_it(
        work, arguments, expected):
    log = work.preload(program("calls/neighbours"), *arguments).log
    assert sorted((error.kind, error.fields["offset"]) for error in log.errors) == expected
    assert log.summary["errors"] == 2 + arguments[2]


ODD_CALLS = {
    "malloc": ("absurd-size", "18446744073709551608 bytes, which is -8"),
    "realloc": ("absurd-size", "realloc was asked for 18446744073709551608 bytes"),
    "pvalloc": ("absurd-size", "pvalloc was asked for 18446744073709551608 bytes"),
    "calloc": ("overflowing-count", "1099511627776 items of 1099511627776 bytes"),
    "reallocarray": ("overflowing-count", "1099511627776 items of 1099511627776 bytes"),
    "memalign": ("bad-alignment", "memalign was asked for 48 bytes at an alignment of 24"),
    "posix_memalign": ("bad-alignment", "48 bytes at an alignment of 24"),
    "new": ("bad-alignment", "32 bytes at an alignment of 24"),
    "aligned_alloc": ("uneven-size", "24 bytes, which is no multiple of the alignment of 64"),
    "realloc-zero": ("realloc-to-zero", "realloc was asked for 0 bytes"),
}


@pytest.mark.parametrize("case", ODD_CALLS)
def test_an_odd_call_is_listed_with_its_stack_and_is_no_finding(work, case):
    kind, words = ODD_CALLS[case]
    run = work.preload(program("calls/odd"), case, options="exitcode=23")
    assert (run.status, run.log.summary["errors"]) == (0, 0)
    assert f"\nodd: {kind} count=3\n" in run.log and words in run.log
    assert "make_the_call" in run.log.stack("asked").functions
    if case != "new":  # which a C++ runtime need not survive
        assert run.stdout == work.run(program("calls/odd"), case).stdout


def test_usual_calls_are_not_odd(work):
    assert "Odd calls" not in work.preload(program("calls/odd"), "none").log


@pytest.mark.names
def test_the_odd_calls_of_several_processes_are_added_up(work):
    odd = program("calls/odd")
    work.puddle("run", "--output", "run", "--", "sh", "-c", f"{odd} calloc; {odd} calloc")
    report = json.loads(work.puddle("report", "--format", "json", "run").stdout)
    assert [(row["kind"], row["count"]) for row in report["odd_calls"]] == [
        ("overflowing-count", 6)]
    assert (report["outcome"], report["errors"]) == ("clean", [])
