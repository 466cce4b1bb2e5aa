"""Runs the workloads of proof/soak side by side, in both modes."""
import contextlib
import statistics

from .log import Log
from .workspace import program

MIB = 1 << 20


def assert_memory_holds_steady(work, rounds, pause_milliseconds):
    """The resident size over the last quarter of each workload's rounds is that over the second."""
    runs = [(workload, mode) for workload in rounds for mode in ["debug", "fast"]]
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(work.start(
            program("proof/soak"), workload, rounds[workload], pause_milliseconds,
            env=work.preload_env(f"mode={mode}:log={workload}.{mode}.log"),
            stdout=stack.enter_context(open(work / f"{workload}.{mode}.txt", "w"))))
            for workload, mode in runs]
        assert [process.wait() for process in processes] == [0] * len(runs)

    for workload, mode in runs:
        sizes = [int(size) for size in (work / f"{workload}.{mode}.txt").read_text().split()]
        length = rounds[workload] // 4
        quarters = [statistics.mean(sizes[i * length:(i + 1) * length]) for i in range(4)]
        summary = Log.read(work / f"{workload}.{mode}.log").summary
        print(f"{workload}, {mode}: {summary['allocations']:,} allocations, MiB by quarter:",
              *(f"{quarter / MIB:.1f}" for quarter in quarters))
        assert summary["errors"] == 0
        assert quarters[3] <= 1.1 * quarters[1] + 2 * MIB
