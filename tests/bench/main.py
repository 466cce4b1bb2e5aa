"""Times Puddle beside other allocators and checkers, and prints Markdown tables."""
import argparse
import os
import platform
import re
import sys
from pathlib import Path

import beside_memray
import parts
from peers import all_peers
from runner import Runner
from services import time_services
from tables import paste_tables
from workloads import all_workloads

WHOLE_PARTS = {"options": parts.time_options, "memory": parts.measure_memory,
               "forks": parts.time_forks, "api": parts.time_api, "start": parts.time_start,
               "scan": parts.time_scan, "services": time_services}
PARTS = ["programs", "patterns", *WHOLE_PARTS]
CORES = len(os.sched_getaffinity(0))


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def print_machine(rounds: int) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{model[1] if model else platform.machine()}, {CORES} cores, "
          f"{' '.join(platform.libc_ver())}, load {os.getloadavg()[0]:.1f} at the start. "
          f"Best of {rounds} interleaved rounds; heaptrack has one where it takes over a second.")


def main() -> int:
    build = Path(os.environ["PUDDLE_BUILD"]).resolve()
    workloads = all_workloads()
    names = [*PARTS, "memray", *(workload.name for workload in workloads), *parts.PATTERNS]
    peer_names = [peer.name for peer in all_peers(Path(), Path())]

    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", default=PARTS,
                        help="parts, programs or patterns (default: all but memray): "
                        + " ".join(names))
    parser.add_argument("--peers", type=lambda text: text.split(","), default=peer_names,
                        help=f"some of {','.join(peer_names)}; glibc is always run")
    parser.add_argument("--rounds", type=positive, default=3, help="default: 3")
    parser.add_argument("--threads", type=lambda text: [positive(n) for n in text.split(",")],
                        default=[1, 2, 4 * CORES], help="for patterns (default: 1,2,4 x cores)")
    parser.add_argument("--library", type=Path, default=build / "libpuddle.so",
                        help="another build's libpuddle.so")
    parser.add_argument("--python", type=Path, help="for memray: an interpreter that has it")
    parser.add_argument("--into", type=Path, metavar="FILE",
                        help="also replace the tables under the same headings in a Markdown file")
    chosen = parser.parse_args()
    if chosen.into and not chosen.into.is_file():
        parser.error(f"no such file: {chosen.into}")
    if "memray" in chosen.names and not (chosen.python and chosen.python.is_file()):
        parser.error("memray needs --python, with the path of an interpreter that has it")
    for unknown in (set(chosen.names) - set(names)) | (set(chosen.peers) - set(peer_names)):
        parser.error(f"unknown name: {unknown}")

    runner = Runner(build / "tests" / "bench", chosen.rounds)
    peers = [peer for peer in all_peers(chosen.library.resolve(), runner.programs)
             if peer.name in ("glibc", *chosen.peers) and runner.is_loaded(peer)]
    workloads = [each for each in workloads if {"programs", each.name} & set(chosen.names)]
    patterns = [each for each in parts.PATTERNS if {"patterns", each} & set(chosen.names)]

    print_machine(chosen.rounds)
    if workloads:
        parts.time_programs(runner, workloads, peers)
    if patterns:
        parts.time_patterns(runner, patterns, chosen.threads, peers)
    for name, part in WHOLE_PARTS.items():
        if name in chosen.names:
            part(runner, peers)
    if "memray" in chosen.names:
        beside_memray.time_scripts(runner, peers, chosen.python)
    if chosen.into:
        for title in paste_tables(chosen.into):
            print(f"{chosen.into} has no heading '### {title}'", file=sys.stderr)

    if runner.failures:
        print("\n## Failed, and so not measured\n")
    for peer, failure in runner.failures:
        print(f"- {peer.name}, {failure}")
    # A rival that loads and then crashes is that rival's fault, and only leaves a gap.
    return int(any(peer.is_puddle or peer.name == "glibc" or peer not in peers
                   for peer, _ in runner.failures))


if __name__ == "__main__":
    sys.exit(main())
