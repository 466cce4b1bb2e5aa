"""Memory goes back to the system, and the program's limits are not spent on Puddle."""
import ctypes
import os
import resource

import pytest

from support.host import assert_loses, both_modes, real_kernel
from support.workspace import BUILD, program

pytestmark = real_kernel

MIB = 1 << 20
LEAK = (40, 1)
PR_CAPBSET_DROP = 24
CAP_IPC_LOCK = 14


def usual_lock_limit():
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (8 * MIB, 8 * MIB))


def as_ordinary_user():
    usual_lock_limit()
    ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK, 0, 0, 0)


def address_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))


def under_limit(work, limit, mode, *words):
    """The runs without Puddle and with it, of a case that works alone on this machine."""
    plain = work.run(program("memory/limits"), *words, preexec_fn=limit)
    if plain.status != 0:
        pytest.skip(f"it fails without Puddle here: {plain.stderr}")
    run = work.preload(program("memory/limits"), *words, options=f"mode={mode}", preexec_fn=limit)
    assert (run.status, run.stderr) == (0, "")
    return plain, run


@pytest.mark.skipif(0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < 8 * MIB,
                    reason="the limit on locked memory is below the usual one")
@both_modes
class TestMlockall:
    @pytest.mark.parametrize("case", ["lock_first", "lock_later", "lock_and_churn"])
    def test_an_ordinary_user_keeps_the_limit(self, work, case, mode):
        log = under_limit(work, as_ordinary_user, mode, case)[1].log
        if mode == "debug":
            assert_loses(log.summary, LEAK)
            assert ("left unlocked" in log) == (case == "lock_and_churn")

    @pytest.mark.parametrize("case", ["lock_only_the_present", "lock_too_much", "lock_and_fork"])
    def test_the_call_means_what_it_does_alone(self, work, case, mode):
        assert under_limit(work, as_ordinary_user, mode, case)[1].logs

    def test_root_locks_and_then_becomes_another_user(self, work, mode):
        assert under_limit(work, usual_lock_limit, mode, "lock_then_drop_privileges")[1].logs


@both_modes
class TestAddressLimit:
    @pytest.mark.parametrize("words, mebibytes", [
        ("room_beside_a_small_heap", 8), ("room_after_freeing", 16),
        ("room_beside_medium_blocks 33000", 14), ("room_beside_medium_blocks 65536", 22)])
    def test_puddle_takes_little_of_it(self, work, words, mebibytes, mode):
        plain, run = under_limit(work, address_limit(128 * MIB), mode, *words.split())
        assert int(plain.stdout) - int(run.stdout) < mebibytes * 1024 and run.logs

    def test_a_block_grows_to_nearly_all_of_it(self, work, mode):
        _, run = under_limit(work, address_limit(128 * MIB), mode, "grow_one_block")
        assert run.log.summary["errors"] == 0


@pytest.mark.skipif(os.sysconf("SC_PAGE_SIZE") != 4096, reason="the figures are for 4 KiB pages")
class TestResidentSize:
    @pytest.mark.parametrize("case, debug, fast", [
        ("frag 24", 170, 130), ("medium 32000 4000 100", 56, 26), ("medium 60000 4000 1", 56, 26),
        ("threads 300 1024", 80, 36)])
    @both_modes
    def test_hard_cases_stay_small(self, work, case, debug, fast, mode):
        settings = work.preload_env(f"mode={mode}")
        run = work.run(BUILD / "tests/bench/measure", "measured",
                       *(f"{name}={value}" for name, value in settings.items()),
                       BUILD / "tests/bench/costs", *case.split())
        assert (run.status, run.log.summary["errors"]) == (0, 0)
        peak = int((work / "measured").read_text().split()[2]) / 1024
        assert peak < (debug if mode == "debug" else fast)

    @both_modes
    def test_malloc_trim_gives_back_the_pages_between_live_blocks(self, work, mode):
        run = work.preload(BUILD / "tests/bench/costs", "trim", 100000, options=f"mode={mode}")
        assert int(run.stdout.split()[0].partition("=")[2]) < 18 * MIB
        assert run.log.summary["errors"] == 0

    @pytest.mark.parametrize("options", ["", "walls=off", "fill=off", "mode=fast"])
    @pytest.mark.parametrize("case", ["leave_purged", "use_again"])
    @pytest.mark.parametrize("size", [48, 1000, 4080, 9000, 20000, 40000])
    def test_purged_pages_are_no_damage(self, work, size, case, options):
        run = work.preload(program("memory/purged"), case, size, options=options)
        assert (run.status, run.log.summary["errors"]) == (0, 0)

    @pytest.mark.parametrize("case, kind", [
        ("write_before_the_purge", "write-after-free"), ("free_again", "double-free"),
        ("overflow_a_survivor", "overflow"), ("overflow_after_reuse", "overflow")])
    @pytest.mark.parametrize("size", [48, 4080])
    def test_misuse_is_still_found_around_purged_pages(self, work, size, case, kind):
        run = work.preload(program("memory/purged"), case, size)
        assert (run.status, [error.kind for error in run.log.errors]) == (0, [kind])
