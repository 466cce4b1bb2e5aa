coroutine next apply {{} {foreach n {0 1 2} {yield $n}}}; puts [next][next]
