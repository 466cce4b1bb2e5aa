"""What scripts/soak runs."""
from support.soak import assert_memory_holds_steady


def test_memory_holds_steady_for_ten_minutes(work):
    assert_memory_holds_steady(work, rounds=4000, pause_milliseconds=150)
