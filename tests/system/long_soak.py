"""What scripts/soak runs."""
import pytest

from support import program
from support.soak import assert_memory_holds_steady


def test_memory_holds_steady_for_ten_minutes(work):
    assert_memory_holds_steady(work, {"producers_and_consumers": 4000, "fragmenting": 4000},
                               pause_milliseconds=150)


@pytest.mark.parametrize("mode", ["debug", "fast"])
def test_appending_256_mib_moves_at_most_twice_that(work, mode):
    run = work.preload(program("contract/promises"), "append_256_mib", options=f"mode={mode}")
    assert run.status == 0 and int(run.stdout) <= 2 * (256 << 20)
