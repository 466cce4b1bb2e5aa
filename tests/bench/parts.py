"""The parts of the benchmark. Each prints its tables."""
import os
import re

from peers import Peer, puddle_run, puddle_with
from runner import Failure, Run, Runner, Scores
from tables import (Figure, Headline, combine, excess, figure_of, mean, print_figures,
                    print_headlines, print_ratios, print_table, quotient, ratios, show)
from workloads import SHELL_SCRIPT, Workload

PATTERNS = ["pairs", "mixed", "handoff", "wide-handoff", "churn", "inherit", "large", "buffers",
            "growth", "calloc", "aligned", "depth-5", "depth-30", "depth-100"]
PATTERN_MILLISECONDS = 80

# Each asks for less than the default, or chooses almost no block, so none should cost more.
OPTIONS = ["walls=off", "fill=off", "quarantine=0", "walls=off:fill=off:quarantine=0", "depth=16",
           "guard=size/1M-", "guard=sample/100000"]

# Arguments of costs.c.
MEMORY_CASES = ["threads 1000 1024", "sites 200 22000", "sites 1 1100000", "frag 40",
                "medium 32000 10000 100", "medium 60000 10000 1", "trim 400000"]
FORK_CASES = ["forksites 200000 200", "forks 5000000 50"]


def named(peers: list[Peer], *names: str) -> list[Peer]:
    return [peer for peer in peers if peer.name in names]


def run_programs(runner: Runner, workloads: list[Workload], peers: list[Peer]) -> Scores:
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

    return runner.compare(workloads, peers, judge)


def time_programs(runner: Runner, workloads: list[Workload], peers: list[Peer]) -> None:
    scores = run_programs(runner, workloads, peers)
    names = [peer.name for peer in peers]
    print_ratios("Programs: time", scores, names, "seconds", " s")
    print_ratios("Programs: peak resident memory", scores, names, "mebibytes", " MiB")

    big = {name: row for name, row in scores.items()
           if (figure_of(scores, name, "glibc", "mebibytes") or 0) > 20}
    print_headlines("Programs: summary", [
        Headline("puddle: time against glibc", mean(ratios(scores, "puddle", "glibc"))),
        Headline("puddle: the same on its worst program",
                 combine(max, ratios(scores, "puddle", "glibc"))),
        Headline("puddle: speed against heaptrack", mean(ratios(scores, "heaptrack", "puddle"))),
        Headline("puddle: memory against glibc, on programs over 20 MiB",
                 mean(ratios(big, "puddle", "glibc", "mebibytes"))),
        Headline("puddle-watch: time against glibc", mean(ratios(scores, "puddle-watch", "glibc"))),
        Headline("puddle-watch: memory against glibc, on programs over 20 MiB",
                 mean(ratios(big, "puddle-watch", "glibc", "mebibytes"))),
        Headline("puddle-fast: time against the best of mimalloc, tcmalloc and jemalloc",
                 combine(max, (mean(ratios(scores, "puddle-fast", rival))
                               for rival in ("mimalloc", "tcmalloc", "jemalloc")))),
        Headline("puddle-fast: memory against glibc, on programs over 20 MiB",
                 mean(ratios(big, "puddle-fast", "glibc", "mebibytes"))),
    ])


def time_options(runner: Runner, peers: list[Peer]) -> None:
    variants = [puddle_with(options, puddle) for puddle in named(peers, "puddle")
                for options in OPTIONS]
    compared = [*named(peers, "glibc", "puddle"), *variants]
    scores = run_programs(runner, [SHELL_SCRIPT], compared)
    print_table("Options: time of the shell script", [
        ["", "against glibc", "against the default"],
        *([peer.name, *(show(ratios(scores, peer.name, base)[0]) for base in ("glibc", "puddle"))]
          for peer in compared[1:])])


def run_costs(runner: Runner, cases: list[str], peers: list[Peer], rounds: int) -> Scores:
    def judge(workload: Workload, peer: Peer, run: Run) -> float:
        if not run.output.endswith("done\n"):
            raise Failure("it did not finish")
        if resident := re.search(r"resident_bytes=(\d+)", run.output):
            run.mebibytes = int(resident[1]) / 2**20  # what counts here is not the peak
        return run.seconds

    return runner.compare((runner.own_program(case, "costs", *case.split()) for case in cases),
                          peers, judge, rounds)


def with_puddle_run(peers: list[Peer]) -> list[Peer]:
    return [*peers, *map(puddle_run, named(peers, "puddle"))]


def measure_memory(runner: Runner, peers: list[Peer]) -> None:
    compared = with_puddle_run(named(peers, "glibc", "puddle", "puddle-fast", "jemalloc"))
    print_figures("Hard cases: resident MiB", run_costs(runner, MEMORY_CASES, compared, rounds=1),
                  [peer.name for peer in compared], "mebibytes")


def time_forks(runner: Runner, peers: list[Peer]) -> None:
    compared = with_puddle_run(named(peers, "glibc", "puddle", "puddle-fast"))
    print_ratios("Forks: time", run_costs(runner, FORK_CASES, compared, runner.rounds),
                 [peer.name for peer in compared], "seconds", " s")


def run_patterns(runner: Runner, cases: list[tuple[str, int]], peers: list[Peer]) -> Scores:
    def judge(workload: Workload, peer: Peer, run: Run) -> float:
        figure = re.search(r"seconds_per_operation=(\S+)", run.output)
        if not figure:
            raise Failure("the pattern did not finish")
        return float(figure[1])

    return runner.compare(
        (runner.own_program(f"{name} x{threads}", "patterns", name, threads,
                            PATTERN_MILLISECONDS * (5 if name == "buffers" else 1))
         for name, threads in cases), peers, judge)


def suits(pattern: str, threads: int) -> bool:
    if pattern == "buffers":
        return threads == 1  # each thread has 300 MiB, and more would only measure the memory bus
    return threads > 1 or not pattern.endswith("handoff")


def time_patterns(runner: Runner, patterns: list[str], thread_counts: list[int],
                  peers: list[Peer]) -> None:
    scores = run_patterns(runner, [(name, threads) for name in patterns for threads in thread_counts
                                   if suits(name, threads)], peers)
    names = [peer.name for peer in peers]
    print_ratios("Patterns (x threads): time per operation", scores, names, "seconds", " ns", 1e9)
    print_ratios("Patterns (x threads): peak resident memory", scores, names, "mebibytes", " MiB")


def time_api(runner: Runner, peers: list[Peer]) -> None:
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


def time_start(runner: Runner, peers: list[Peer]) -> None:
    def judge(workload: Workload, peer: Peer, run: Run) -> float:
        if (peer.name, workload.name) == ("puddle", "leak") and "ending.c:" not in run.log:
            raise Failure("the log does not name the leak's line")
        return run.seconds

    endings = [runner.own_program(name, "ending", name) for name in ("nothing", "leak")]
    scores = runner.compare(endings, named(peers, "glibc", "puddle"), judge, 10 * runner.rounds)

    def extra(measure: str, scale: float) -> Figure:
        return excess(figure_of(scores, "nothing", "puddle", measure),
                      figure_of(scores, "nothing", "glibc", measure), scale)

    print_headlines("Start", [
        Headline("nothing to name: time over glibc", extra("seconds", 1e3), " ms"),
        Headline("nothing to name: memory over glibc", extra("mebibytes", 1), " MiB"),
        Headline("a small leak, with names: whole run",
                 quotient(figure_of(scores, "leak", "puddle"), 1e-3), " ms"),
    ])


def time_scan(runner: Runner, peers: list[Peer]) -> None:
    """Times all that follows main's return: the scan, the wall check, the log and the teardown."""
    def judge(workload: Workload, peer: Peer, run: Run) -> float:
        blocks = int(workload.argv[2]) if workload.argv[1] in ("blocks", "scattered") else 0
        reached = re.search(r"(?m)^summary: .* lost=0/0 .* reachable=\d+/(\d+)", run.log)
        if not reached or int(reached[1]) < blocks:
            raise Failure("the scan did not reach every block")
        return run.ended - float(run.output)

    def exit_seconds(*ending: object, rounds: int = runner.rounds) -> Figure:
        workload = runner.own_program(" ".join(map(str, ending)), "ending", *ending)
        scores = runner.compare([workload], named(peers, "puddle"), judge, rounds)
        return figure_of(scores, workload.name, "puddle")

    has_room = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") > 12 << 30
    if not has_room:
        print("\nThe scan of 100 million blocks needs 12 GiB of memory, and was not run.")
    print_headlines("Exit", [
        Headline("10 million live blocks", exit_seconds("blocks", 10**7), " s"),
        Headline("the same, in a tree linked at random", exit_seconds("scattered", 10**7, 2), " s"),
        Headline("the same, in one list linked at random", exit_seconds("scattered", 10**7, 1),
                 " s"),
        Headline("100 million live blocks",
                 exit_seconds("blocks", 10**8, rounds=1) if has_room else None, " s"),
        Headline("an untouched mapping of 64 GiB: time over none",
                 excess(exit_seconds("mapping", 64), exit_seconds("nothing"), 1e3), " ms"),
    ])
