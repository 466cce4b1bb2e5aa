"""The parts of the benchmark. Each prints its tables and returns its targets."""
import os
import re

from peers import Peer
from runner import Failure, Run, Runner, Scores
from tables import (Figure, Target, combine, excess, figure_of, mean, print_ratios, print_table,
                    quotient, ratios, show)
from workloads import Workload

PATTERNS = ["pairs", "mixed", "handoff", "churn", "large", "growth", "calloc", "aligned",
            "depth-5", "depth-30", "depth-100"]
PATTERN_MILLISECONDS = 80


def time_programs(runner: Runner, workloads: list[Workload], peers: list[Peer]) -> list[Target]:
    expected: dict[str, str] = {}

    def judge(workload: Workload, peer: Peer, run: Run) -> float:
        if peer.name == "glibc":
            expected.setdefault(workload.name, run.output)
        right = expected.get(workload.name)
        if not right or not (right in run.output if peer.wrapper else right == run.output):
            raise Failure(f"its output is empty, or not glibc's: {run.output[:100]!r}")
        if peer.is_puddle and not re.search(r"(?m)^summary: .* allocations=\d{6}", run.log):
            raise Failure("Puddle saw fewer than 100,000 allocations")
        return run.seconds

    scores = runner.compare(workloads, peers, judge)
    names = [peer.name for peer in peers]
    print_ratios("Programs: time", scores, names, "seconds", " s")
    print_ratios("Programs: peak resident memory", scores, names, "mebibytes", " MiB")

    big = {name: row for name, row in scores.items()
           if (figure_of(scores, name, "glibc", "mebibytes") or 0) > 20}
    return [
        Target("debug, programs: time against glibc", mean(ratios(scores, "puddle", "glibc")), 1.1),
        Target("debug, programs: speed against heaptrack",
               mean(ratios(scores, "heaptrack", "puddle")), at_least=3),
        Target("debug, programs: speed against LeakSanitizer",
               mean(ratios(scores, "lsan", "puddle")), at_least=1),
        Target("debug, worst program: time against glibc",
               combine(max, ratios(scores, "puddle", "glibc")), 1.6),
        Target("debug, programs over 20 MiB: memory against glibc",
               mean(ratios(big, "puddle", "glibc", "mebibytes")), 1.4),
        Target("fast, programs: time against the best of mimalloc, tcmalloc, jemalloc",
               combine(max, (mean(ratios(scores, "puddle-fast", rival))
                             for rival in ("mimalloc", "tcmalloc", "jemalloc"))), 1),
        Target("fast, programs: memory against glibc",
               mean(ratios(scores, "puddle-fast", "glibc", "mebibytes")), 1.15),
    ]


def run_patterns(runner: Runner, cases: list[tuple[str, int]], peers: list[Peer]) -> Scores:
    def judge(workload: Workload, peer: Peer, run: Run) -> float:
        figure = re.search(r"seconds_per_operation=(\S+)", run.output)
        if not figure:
            raise Failure("the pattern did not finish")
        return float(figure[1])

    return runner.compare(
        (runner.own_program(f"{name} x{threads}", "patterns", name, threads, PATTERN_MILLISECONDS)
         for name, threads in cases), peers, judge)


def time_patterns(runner: Runner, patterns: list[str], thread_counts: list[int],
                  peers: list[Peer]) -> list[Target]:
    scores = run_patterns(runner, [(name, threads) for name in patterns for threads in thread_counts
                                   if threads > 1 or name != "handoff"], peers)
    names = [peer.name for peer in peers]
    print_ratios("Patterns (x threads): time per operation", scores, names, "seconds", " ns", 1e9)
    print_ratios("Patterns (x threads): peak resident memory", scores, names, "mebibytes", " MiB")

    large = {name: row for name, row in scores.items() if name.startswith("large")}
    small = {name: row for name, row in scores.items() if name not in large}
    return [
        Target("debug, worst small-block pattern: speed against heaptrack",
               combine(min, ratios(small, "heaptrack", "puddle")), at_least=5),
        Target("debug, large blocks, worst thread count: time against glibc",
               combine(max, ratios(large, "puddle", "glibc")), 1.2),
        *(Target(f"fast, patterns: speed against {rival}",
                 mean(ratios(scores, rival, "puddle-fast")), at_least=2)
          for rival in ("glibc", "scudo")),
        *(Target(f"{mode}, pairs: two threads' throughput against one's",
                 quotient(figure_of(scores, "pairs x1", peer), figure_of(scores, "pairs x2", peer)),
                 at_least=1.9) for mode, peer in (("debug", "puddle"), ("fast", "puddle-fast"))),
    ]


def time_api(runner: Runner, peers: list[Peer]) -> list[Target]:
    puddles = [peer for peer in peers if peer.is_puddle]
    scores = {**run_patterns(runner, [("listed-items", 1), ("growth", 1)], [peers[0], *puddles]),
              **run_patterns(runner, [("pooled-items", 1), ("reserved-growth", 1)], puddles)}
    names = ["glibc", *(peer.name for peer in puddles)]
    labels = {"listed-items": "build, walk and release items: malloc",
              "pooled-items": "build, walk and release items: a pool",
              "growth": "append: realloc",
              "reserved-growth": "append: realloc after puddle_reserve"}
    print_table("puddle.h: time per operation", [
        ["", *names],
        *([label, *(show(figure_of(scores, f"{pattern} x1", name), " ns", 1e9) for name in names)]
          for pattern, label in labels.items())])
    return []


def time_start(runner: Runner, peers: list[Peer]) -> list[Target]:
    def judge(workload: Workload, peer: Peer, run: Run) -> float:
        if (peer.name, workload.name) == ("puddle", "leak") and "ending.c:" not in run.log:
            raise Failure("the log does not name the leak's line")
        return run.seconds

    endings = [runner.own_program(name, "ending", name) for name in ("nothing", "leak")]
    pair = [peer for peer in peers if peer.name in ("glibc", "puddle")]
    scores = runner.compare(endings, pair, judge, rounds=10 * runner.rounds)

    def extra(measure: str, scale: float) -> Figure:
        return excess(figure_of(scores, "nothing", "puddle", measure),
                      figure_of(scores, "nothing", "glibc", measure), scale)

    return [
        Target("nothing to name: time over glibc", extra("seconds", 1e3), 2, unit=" ms"),
        Target("nothing to name: memory over glibc", extra("mebibytes", 1), 1, unit=" MiB"),
        Target("a small leak, with names: whole run",
               quotient(figure_of(scores, "leak", "puddle"), 1e-3), 100, unit=" ms"),
    ]


def time_scan(runner: Runner, peers: list[Peer]) -> list[Target]:
    """Times all that follows main's return: the scan, the wall check, the log and the teardown."""
    def judge(workload: Workload, peer: Peer, run: Run) -> float:
        blocks = int(workload.argv[2]) if workload.argv[1] in ("blocks", "scattered") else 0
        reached = re.search(r"(?m)^summary: .* lost=0/0 .* reachable=\d+/(\d+)", run.log)
        if not reached or int(reached[1]) < blocks:
            raise Failure("the scan did not reach every block")
        return run.ended - float(run.output)

    def exit_seconds(*ending: object, rounds: int = runner.rounds) -> Figure:
        workload = runner.own_program(" ".join(map(str, ending)), "ending", *ending)
        scores = runner.compare([workload], [peer for peer in peers if peer.name == "puddle"],
                                judge, rounds)
        return figure_of(scores, workload.name, "puddle")

    has_room = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 12 << 30
    if not has_room:
        print("\nThe scan of 100 million blocks needs 12 GiB of memory, and was not run.")
    return [
        Target("exit with 10 million live blocks", exit_seconds("blocks", 10**7), 1, unit=" s"),
        Target("the same, in a tree linked at random", exit_seconds("scattered", 10**7, 2), 1,
               unit=" s"),
        Target("the same, in one list linked at random", exit_seconds("scattered", 10**7, 1), 1,
               unit=" s"),
        Target("exit with 100 million live blocks",
               exit_seconds("blocks", 10**8, rounds=1) if has_room else None, 10, unit=" s"),
        Target("exit with an untouched mapping of 64 GiB: time over none",
               excess(exit_seconds("mapping", 64), exit_seconds("nothing"), 1e3), 1, unit=" ms"),
    ]
