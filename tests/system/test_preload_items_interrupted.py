"""Where items meet the calls that a program may make while other threads are suspended."""
from support import program


def test_a_collector_can_map_memory_while_a_pool_is_in_use(work):
    run = work.preload(program("items/collector"), options="names=never")
    assert run.status == 0
    assert run.log.errors == []
    assert (run.log.summary["lost"], run.log.summary["mapped"]) == ((0, 0), (0, 0))
