"""Runs the workloads of proof/soak side by side, in both modes."""
import contextlib
import statistics

from .log import Log
from .workspace import program

MIB = 1 << 20
RUNS = [(workload, mode) for workload in ["producers_and_consumers", "fragmenting"]
        for mode in ["debug", "fast"]]


def assert_memory_holds_steady(work, rounds, pause_milliseconds):
    """The resident size over the last quarter of the rounds is that over the second."""
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(work.start(
            program("proof/soak"), workload, rounds, pause_milliseconds,
            env=work.preload_env(f"mode={mode}:log={workload}.{mode}.log"),
            stdout=stack.enter_context(open(work / f"{workload}.{mode}.txt", "w"))))
            for workload, mode in RUNS]
        assert [process.wait() for process in processes] == [0] * len(RUNS)

    for workload, mode in RUNS:
        sizes = [int(size) for size in (work / f"{workload}.{mode}.txt").read_text().split()]
        quarters = [statistics.mean(sizes[i * rounds // 4:(i + 1) * rounds // 4]) for i in range(4)]
        summary = Log.read(work / f"{workload}.{mode}.log").summary
        print(f"{workload}, {mode}: {summary['allocations']:,} allocations, MiB by quarter:",
              *(f"{quarter / MIB:.1f}" for quarter in quarters))
        assert summary["errors"] == 0
        assert quarters[3] <= 1.1 * quarters[1] + 2 * MIB
