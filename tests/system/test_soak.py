"""A few seconds of the soak. scripts/soak runs it for ten minutes."""
from support.soak import assert_memory_holds_steady


def test_memory_holds_steady(work):
    # Fragmenting takes over 1,000 rounds to come to every size class, and grows until it has.
    assert_memory_holds_steady(work, {"producers_and_consumers": 400, "fragmenting": 4000},
                               pause_milliseconds=0)
