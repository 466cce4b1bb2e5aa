"""At every malloc of stock programs, which lack frame pointers, Puddle's stack is libgcc's."""
import shlex

import pytest

from support import SOURCE, program

pytestmark = pytest.mark.native

THREADS = ("import concurrent.futures as f, ctypes, json;"
           "ctypes.CDLL(None).strdup(b'through libffi');"
           "list(f.ThreadPoolExecutor(4).map(lambda n: json.dumps([n] * 99), range(99)))")
COMMANDS = {
    "compiler": f"c++ -O1 -S -o out.s {SOURCE}/tests/programs/contract/operators.cpp",
    "python": f"python3 -B -c {shlex.quote(THREADS)}",
    "perl": "perl -MPOSIX -MData::Dumper -e 'print Dumper([sort {$a <=> $b} 1..999])'",
    "sqlite": "sqlite3 :memory: 'create table t as select value a from generate_series(1, 9999);"
              "create index i on t(a % 7); select group_concat(a) from t group by a % 9'",
    "jq": "jq -n '[range(9999) | {a: tostring}] | group_by(.a[:2]) | length'",
    "cmake": "cmake --help-full",
    "bash": "bash -c 'f() { (($1)) && f $(($1 - 1)); :; }; f 300'",
    "git": f"git diff --no-index --word-diff --stat {SOURCE}/src/heap {SOURCE}/src/walls",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_stacks_are_libgccs(work, name):
    argv = shlex.split(COMMANDS[name])
    plain = work.run(*argv)
    run = work.preload(*argv, library=program("unwind/witness_plugin.so"),
                       env={"PYTHONMALLOC": "malloc"})
    assert (run.status, run.stderr) == (plain.status, plain.stderr)
    rows = [map(int, line.split()) for line in (work / "witness.txt").read_text().splitlines()]
    stacks, frames, trails = map(sum, zip(*rows))
    print(f"{name}: {stacks} stacks, {frames} frames, {trails} recognised by a trail")
    assert stacks > 100 and frames > 5 * stacks and trails > 0
