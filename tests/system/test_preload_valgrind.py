"""On stock programs, Puddle's figures are Valgrind's, and the program's behaviour is its own."""
import shlex
import shutil

import pytest

from support import SOURCE
from support.valgrind import SAME_ENVIRONMENT, VALGRIND, valgrind_figures

pytestmark = pytest.mark.native

# Each is one process, and reads a.txt on its standard input.
COMMANDS = """
sort --parallel=1 -S 1M a.txt
ls -l tree
tr a-z A-Z
date -u -d @0 +%F
sed s/apple/APPLE/ a.txt
gawk '{s[$1]+=$2} END{print s["apple"]}' a.txt
make -n -f tiny.mk
perl -e 'print 1+2'
python3 -S -B -c 'import json; print(json.dumps([1]))'
lua5.4 -e 'print(1+2)'
sqlite3 :memory: 'create table t(a); insert into t values(1); select * from t;'
jq -c .a t.json
git hash-object a.txt
bash -c 'x=1; echo $((x+2))'
ld t.o -o t
cmake -P t.cmake
as t.s -o other.o
objdump -d t.o
readelf -a t.o
size t.o
strings a.txt
c++filt _ZNSt6vectorIiSaIiEE9push_backERKi
grep -E 'a(p+)le|fig' a.txt
grep absent a.txt
find tree -name x
diff a.txt t.json
cmp a.txt t.json
tar cf t.tar tree
xz -T1 -0 -c a.txt
file t.o
bc -l t.json
dash -c 'echo $((1+2)); exit 3'
cat missing.txt
du -a tree
cp -r tree copy
cut -d ' ' -f 2 a.txt
uniq -c a.txt
tac a.txt
nl a.txt
od -c a.txt
fmt a.txt
pr -t -2 a.txt
ptx a.txt
tsort a.txt
join a.txt a.txt
paste a.txt a.txt
split -l 1 a.txt
csplit a.txt /fig/
wc a.txt
tail -n 2 a.txt
sha256sum a.txt
expr 12345678901234567890 * 3
factor 1000000000000000000000000000000000000000000
seq -w 8 11
numfmt --to=iec 123456
stat -c '%n %s' a.txt
realpath tree/sub/..
id -un
iconv -f latin1 -t utf-16 a.txt
getent passwd root
""".strip().splitlines()


@pytest.mark.parametrize("command", COMMANDS)
def test_stock_program(work, command):
    inputs, folder = work / "inputs", work / "run"
    shutil.copytree(SOURCE / "tests/system/inputs/stock", inputs)
    assert work.run("as", "t.s", "-o", "t.o", cwd=inputs).status == 0

    def behaviour(start, *prefix, env=None):
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(inputs, folder)
        run = start(*prefix, *shlex.split(command), cwd=folder,
                    stdin=(inputs / "a.txt").read_text(),
                    env={**SAME_ENVIRONMENT, "PWD": folder, **(env or {})})
        files = {path.name: path.read_bytes() for path in folder.iterdir()
                 if path.is_file() and path not in run.logs}
        return run, (run.status, run.stdout, run.stderr, files)

    _, plain = behaviour(work.run)
    _, fast = behaviour(work.preload, env={"PUDDLE_OPTIONS": "mode=fast"})
    run, debug = behaviour(work.preload, env={"LD_LIBRARY_PATH": "/usr/lib/debug"})
    summary = run.log.summary
    assert debug == plain
    assert fast == plain

    behaviour(work.run, *VALGRIND, f"--log-file={work / 'valgrind.txt'}", env={"PUDDLE_RUN": "--"})
    expected = valgrind_figures((work / "valgrind.txt").read_text())
    assert {key: summary[key] for key in expected} == expected
    assert summary["errors"] == 0
