"""Each misuse, through each entry point and size range, beside a clean control."""
import signal

import pytest

from support import program

# How a block is obtained: the call that the log names, and the release that matches.
ENTRIES = {
    "malloc": ("malloc", "free"),
    "calloc": ("calloc", "free"),
    "realloc-grown": ("realloc", "free"),
    "realloc-nudged": ("realloc", "free"),
    "realloc-shrunk": ("realloc", "free"),
    "memalign": ("memalign", "free"),
    "posix_memalign": ("posix_memalign", "free"),
    "aligned_alloc": ("aligned_alloc", "free"),
    "valloc": ("valloc", "free"),
    "new": ("operator new", "delete"),
    "new[]": ("operator new[]", "delete[]"),
    "new-aligned": ("operator new", "delete-aligned"),
}
SIZES = [13, 64, 5000, 65536, (1 << 20) + 3]

every_entry = pytest.mark.parametrize("entry", ENTRIES)
every_size = pytest.mark.parametrize("size", SIZES)
both_modes = pytest.mark.parametrize("mode", ["debug", "fast"])


@pytest.fixture
def misuse(work):
    """Runs a misuse program, which must survive with its streams untouched, and gives the log."""
    def run(name, *arguments, options=""):
        result = work.preload(program(f"misuse/{name}"), *arguments,
                              options=f"names=never:{options}")
        assert (result.status, result.stdout, result.stderr) == (0, "survived\n", "")
        return result.log
    return run


def release_for(entry):
    return ENTRIES[entry][1]


def only_error(log, kind, **fields):
    error = log.error
    assert error.kind == kind
    assert {key: error.fields.get(key) for key in fields} == fields
    assert log.summary["errors"] == 1
    return error


def assert_clean(log):
    assert (log.errors, log.summary["errors"]) == ([], 0)


def assert_obtained(error, entry):
    assert error.stack(f"allocated by {ENTRIES[entry][0]},").functions[:2] == ["obtain", "main"]


def assert_found_on_release(error):
    assert error.stack("found by").functions[:2] == ["release", "main"]


def assert_discarded(error):
    assert error.stack("freed by").functions[:4] == ["release", "discard_inner", "discard", "main"]


class TestWalls:
    @every_entry
    @every_size
    def test_writing_the_whole_block_is_clean(self, misuse, entry, size):
        assert_clean(misuse("stray_write", entry, release_for(entry), size, 0, size, 0))

    @every_entry
    @every_size
    @pytest.mark.parametrize("kind", ["overflow", "underflow"])
    def test_one_zero_byte_outside(self, misuse, entry, size, kind):
        offset = size if kind == "overflow" else -1
        log = misuse("stray_write", entry, release_for(entry), size, offset, 1, 0)
        error = only_error(log, kind, size=size, offset=offset, extent=1)
        assert_obtained(error, entry)
        assert_found_on_release(error)

    @pytest.mark.parametrize("size", [*range(0, 34), 127, 128, 1023, 1024, 4096, 32768, 1 << 17])
    def test_the_wall_starts_at_the_requested_size(self, misuse, size):
        log = misuse("stray_write", "malloc", "free", size, size, 1, ord("x"))
        only_error(log, "overflow", size=size, offset=size, extent=1)

    def test_pvalloc_gives_whole_pages(self, misuse):
        assert_clean(misuse("stray_write", "pvalloc", "free", 65535, 0, 65536, 0))
        log = misuse("stray_write", "pvalloc", "free", 65535, 65536, 1, 0)
        only_error(log, "overflow", size=65536, offset=65536, extent=1)

    @every_size
    @pytest.mark.parametrize("gap, extent", [(0, 6), (3, 2)])
    def test_offset_and_extent(self, misuse, size, gap, extent):
        log = misuse("stray_write", "malloc", "free", size, size + gap, extent, ord("x"))
        only_error(log, "overflow", offset=size + gap, extent=extent)
        log = misuse("stray_write", "malloc", "free", size, -gap - extent, extent, ord("x"))
        only_error(log, "underflow", offset=-gap - extent, extent=extent)

    @every_size
    @pytest.mark.parametrize("kind", ["overflow", "underflow"])
    @pytest.mark.parametrize("then", ["realloc", "keep"])
    def test_found_by_realloc_or_at_exit(self, misuse, size, kind, then):
        offset = size if kind == "overflow" else -1
        log = misuse("stray_write", "malloc", then, size, offset, 1, 0)
        assert_obtained(only_error(log, kind, size=size, offset=offset, extent=1), "malloc")

    def test_a_site_is_logged_once_and_counted(self, misuse):
        log = misuse("stray_write", "malloc", "free", 24, 24, 1, 0, 500)
        assert log.error.kind == "overflow"
        assert log.summary["errors"] == 500
        assert "overflow count=500" in log

    def test_a_long_overrun_does_not_derail_the_allocator(self, misuse):
        assert "overflow" in {error.kind for error in misuse("long_overrun").errors}

    def test_switched_off(self, misuse):
        assert_clean(misuse("stray_write", "malloc", "free", 13, 13, 1, 0, options="walls=off"))

    def test_the_bytes_written_are_shown_only_on_request(self, misuse):
        arguments = ("stray_write", "malloc", "free", 16, 16, 3, 0x5a)
        assert "bytes written" not in misuse(*arguments)
        assert "5a5a5a" in misuse(*arguments, options="show_data=on").error.text.replace(" ", "")


class TestFreedBlocks:
    @every_entry
    @pytest.mark.parametrize("size", [13, 64, 5000])
    @pytest.mark.parametrize("later_frees", [0, 100000], ids=["at-exit", "before-reuse"])
    def test_write_after_free(self, misuse, entry, size, later_frees):
        log = misuse("write_after_free", entry, release_for(entry), size, 8, 4, 0, later_frees)
        error = only_error(log, "write-after-free", size=size, offset=8, extent=4)
        assert_obtained(error, entry)
        assert_discarded(error)

    @pytest.mark.parametrize("size", [1, 13, 64, 5000, 65536])
    def test_write_to_the_last_byte(self, misuse, size):
        log = misuse("write_after_free", "malloc", "free", size, size - 1, 1, 0, 0)
        only_error(log, "write-after-free", size=size, offset=size - 1, extent=1)

    def test_write_to_a_freed_large_block(self, misuse):
        log = misuse("write_after_free", "malloc", "free", 1 << 20, 8, 4, 0, 0)
        assert_discarded(only_error(log, "write-after-free", size=1 << 20, offset=8, extent=4))

    def test_write_through_the_pointer_that_realloc_moved(self, misuse):
        log = misuse("write_after_free", "malloc", "realloc", 64, 0, 1, 0, 0)
        assert only_error(log, "write-after-free", size=64).stack("freed by realloc")

    def test_write_after_999_other_frees(self, misuse):
        log = misuse("write_after_free", "malloc", "free", 64, 0, 1, 999, 0)
        assert_discarded(only_error(log, "write-after-free", size=64, offset=0, extent=1))

    @every_size
    def test_no_write_is_clean(self, misuse, size):
        assert_clean(misuse("write_after_free", "malloc", "free", size, 0, 0, 100, 2000))

    @pytest.mark.parametrize("size", [1, 64, 256])
    def test_the_quarantine_holds_1000_frees(self, work, size):
        assert 1000 <= int(work.preload(program("misuse/reuse"), size).stdout) < 20000

    def test_the_quarantine_can_be_raised(self, work):
        run = work.preload(program("misuse/reuse"), 64, options="quarantine=16M")
        assert int(run.stdout) >= 16000


class TestFills:
    NEW, FREED, ZERO, OWN = ["abadfeed"] * 3, ["deadbeef"] * 3, ["00000000"] * 3, ["11111111"] * 3

    @staticmethod
    def contents(work, entry, size, options=""):
        _, new, freed = work.preload(program("misuse/stale_read"), entry, size,
                                     options=options).stdout.splitlines()
        return new.split(), freed.split()

    @pytest.mark.parametrize("entry", ["malloc", "realloc-grown", "realloc-shrunk", "memalign",
                                       "valloc"])
    @pytest.mark.parametrize("size", [16, 64, 5000, 14000])
    def test_new_and_freed(self, work, entry, size):
        assert self.contents(work, entry, size) == (self.NEW, self.FREED)

    @pytest.mark.parametrize("entry", ["malloc", "realloc-grown", "memalign"])
    @pytest.mark.parametrize("size", [20000, 56000])
    def test_the_ends_of_a_bigger_block(self, work, entry, size):
        assert self.contents(work, entry, size) == (self.NEW, self.FREED)

    @pytest.mark.parametrize("size", [16, 5000, 65536])
    def test_calloc_gives_zeros(self, work, size):
        assert self.contents(work, "calloc", size) == (self.ZERO, self.FREED)

    @pytest.mark.parametrize("options, fills_new, fills_freed", [
        ("fill=off", False, False), ("fill_new=off", False, True), ("fill_freed=off", True, False),
        ("mode=fast", False, False)])
    def test_switched_off(self, work, options, fills_new, fills_freed):
        new, freed = self.contents(work, "malloc", 64, options)
        assert (new == self.NEW) == fills_new
        assert freed == (self.FREED if fills_freed else self.OWN)


class TestBadFrees:
    @every_entry
    @every_size
    def test_double_free(self, misuse, entry, size):
        log = misuse("double_free", entry, release_for(entry), release_for(entry), size)
        error = only_error(log, "double-free", size=size)
        assert_obtained(error, entry)
        assert_discarded(error)
        assert_found_on_release(error)

    @both_modes
    @every_size
    @pytest.mark.parametrize("second", ["free", "realloc"])
    @pytest.mark.parametrize("first_on", [[], ["thread"]], ids=["same-thread", "other-thread"])
    def test_double_free_is_refused(self, misuse, mode, size, second, first_on):
        log = misuse("double_free", "malloc", "free", second, size, *first_on,
                     options=f"mode={mode}")
        assert_found_on_release(only_error(log, "double-free"))

    @both_modes
    @every_size
    def test_a_single_free_is_clean(self, misuse, mode, size):
        assert_clean(misuse("double_free", "malloc", "keep", "free", size, options=f"mode={mode}"))

    @pytest.mark.parametrize("entry", ["malloc", "memalign", "new[]"])
    @every_size
    @pytest.mark.parametrize("place", ["second", "last"])
    def test_interior_free(self, misuse, entry, size, place):
        offset = 1 if place == "second" else size - 1
        log = misuse("interior_free", entry, release_for(entry), size, offset)
        error = only_error(log, "invalid-free", size=size, offset=offset)
        assert_obtained(error, entry)
        assert_found_on_release(error)

    @both_modes
    @pytest.mark.parametrize("size, offset", [(64, 16), (5000, 4096), (1 << 20, 1 << 16)])
    @pytest.mark.parametrize("release", ["free", "realloc"])
    def test_aligned_interior_free_is_refused(self, misuse, mode, size, offset, release):
        log = misuse("interior_free", "malloc", release, size, offset, options=f"mode={mode}")
        only_error(log, "invalid-free", offset=offset)

    @both_modes
    @pytest.mark.parametrize("release", ["free", "realloc", "delete", "delete[]"])
    @pytest.mark.parametrize("place", ["stack", "static", "code", "inaccessible", "0x10",
                                       "0xdeadbeefdeadbeef", "0xfffffffffffffff0"])
    def test_foreign_pointer(self, misuse, mode, release, place):
        log = misuse("foreign_free", release, place, options=f"mode={mode}")
        assert_found_on_release(only_error(log, "invalid-free", size=None))

    @pytest.mark.parametrize("release", ["free", "realloc", "delete", "delete[]"])
    def test_null_is_clean(self, misuse, release):
        assert_clean(misuse("foreign_free", release, "0"))

    @pytest.mark.parametrize("size", [64, 1 << 20])
    @pytest.mark.parametrize("entry, release", [
        ("malloc", "delete"), ("calloc", "delete[]"), ("new", "free"), ("new", "realloc"),
        ("new", "delete[]"), ("new[]", "free"), ("new[]", "delete"), ("new-aligned", "free")])
    def test_mismatch_is_reported_and_still_freed(self, misuse, size, entry, release):
        log = misuse("mismatched_free", entry, release, size)
        error = only_error(log, "mismatched-free", size=size)
        assert_obtained(error, entry)
        assert_found_on_release(error)
        control = misuse("mismatched_free", entry, release_for(entry), size)
        assert_clean(control)
        for kind in ("lost", "reachable"):
            assert log.summary[kind] == control.summary[kind]


class TestConsequences:
    OVERFLOW = (program("misuse/stray_write"), "malloc", "free", 16, 16, 1, 0)
    CLEAN = (program("misuse/stray_write"), "malloc", "free", 16, 0, 1, 0)

    def test_abort_comes_after_the_entry_is_logged(self, work):
        run = work.preload(*self.OVERFLOW, options="on_error=abort")
        assert (run.status, run.stdout) == (-signal.SIGABRT, "")
        assert run.log.error.kind == "overflow"

    def test_exitcode(self, work):
        run = work.preload(*self.OVERFLOW, options="exitcode=23")
        assert (run.status, run.stdout) == (23, "survived\n")
        assert work.preload(*self.CLEAN, options="exitcode=23:on_error=abort").status == 0

    @pytest.mark.names
    def test_an_entry_has_source_lines(self, work):
        error = work.preload(*self.OVERFLOW).log.error
        for heading in ("allocated by", "found by"):
            frames = error.stack(heading).frames
            assert frames[0].file.endswith("blocks.hpp")
            assert any(str(frame.file).endswith("stray_write.cpp") for frame in frames)
