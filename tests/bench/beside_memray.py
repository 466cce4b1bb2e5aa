"""Times Python scripts under Puddle and under memray, with one interpreter that has memray."""
from dataclasses import replace
from pathlib import Path

from parts import named, run_programs
from peers import Peer, answer_of, puddle_run
from runner import Runner
from tables import Headline, combine, mean, print_headlines, print_ratios, ratios
from workloads import Workload

# From a few Python frames in a stack to dozens.
SCRIPTS = ["records.py", "events.py", "syntax.py"]
MEMRAY = ("-m", "memray", "run", "--quiet", "--native", "--trace-python-allocators")
VERSIONS = ("import memray, platform;"
            "print(f'CPython {platform.python_version()}, memray {memray.__version__}')")


def time_scripts(runner: Runner, peers: list[Peer], interpreter: Path) -> None:
    python = str(interpreter.absolute())
    print(answer_of(python, "-c", VERSIONS))
    own = named(peers, "glibc", "puddle") + [puddle_run(each) for each in named(peers, "puddle")]
    compared = [*(replace(peer, launcher=(*peer.launcher, python)) for peer in own),
                Peer("memray", "libc.so.6", launcher=(python, *MEMRAY))]
    scores = run_programs(runner, [Workload(script, [script]) for script in SCRIPTS], compared)
    print_ratios("Python frames: time", scores, [peer.name for peer in compared], "seconds", " s")
    speeds = ratios(scores, "memray", "puddle")
    print_headlines("Python frames: summary", [
        Headline("puddle: speed against memray", mean(speeds)),
        Headline("puddle: the same on its worst script", combine(min, speeds)),
        Headline("puddle run: speed against memray", mean(ratios(scores, "memray", "puddle run")))])
