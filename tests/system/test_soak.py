"""A few seconds of the soak. scripts/soak runs it for ten minutes."""
from support.soak import assert_memory_holds_steady


def test_memory_holds_steady(work):
    assert_memory_holds_steady(work, rounds=400, pause_milliseconds=0)
