"""Runs Valgrind so that its figures can be compared with Puddle's."""
import re

# At its usual low addresses, ordinary numbers pass for pointers into Valgrind's heap.
VALGRIND = ["valgrind", "--leak-check=full", "--run-libc-freeres=no", "--run-cxx-freeres=no",
            "--undef-value-errors=no", "--read-inline-info=no", "--default-suppressions=no",
            "--aspace-minaddr=0x1f0000000"]

# Shells and interpreters copy their environment to the heap, so all runs get the variables that
# Valgrind and Puddle add. The seeds fix the shapes of hash tables. Only Puddle would switch off
# CPython's pools by itself.
SAME_ENVIRONMENT = {"PERL_HASH_SEED": "0", "PYTHONHASHSEED": "0", "GLIBCPP_FORCE_NEW": "1",
                    "GLIBCXX_FORCE_NEW": "1", "PYTHONMALLOC": "malloc"}


def valgrind_figures(report):
    """The figures of one process, under the keys of a `summary:` line."""
    def numbers(pattern, otherwise=None):
        found = re.search(pattern, report.replace(",", ""))
        return tuple(map(int, found.groups())) if found else otherwise

    allocations, frees = numbers(r"total heap usage: (\d+) allocs (\d+) frees")
    return {"lost": numbers(r"definitely lost: (\d+) bytes in (\d+)", (0, 0)),
            "indirect": numbers(r"indirectly lost: (\d+) bytes in (\d+)", (0, 0)),
            "allocations": allocations, "frees": frees}
