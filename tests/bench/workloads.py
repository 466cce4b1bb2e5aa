"""The real programs that are timed. Each runs in a folder that holds the files of inputs/."""
import socket
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Optional

from peers import answer_of


@dataclass(frozen=True)
class Workload:
    name: str
    argv: list[str]
    settings: dict[str, str] = field(default_factory=dict)
    # Drives a server from its folder until it exits, and returns what to check in place of stdout.
    client: Optional[Callable[[Path], str]] = None
    files: dict[str, str] = field(default_factory=dict)  # more for its folder, by name


SHELL_SCRIPT = Workload("bash", ["bash", "paths.bash"])

# Scripts make the server, and not the client, the busy party. UNLINK hands each collection to the
# server's background thread, which frees it while the main thread allocates the next.
REDIS_SCRIPT = ("for i = 1, 1500 do redis.call('hset', KEYS[1], 'f' .. i, string.rep('x', i % 200))"
                " redis.call('zadd', KEYS[2], i * 7919 % 1009, 'member' .. i) end"
                " return redis.call('hlen', KEYS[1]) + redis.call('zcard', KEYS[2])")


def drive_redis(folder: Path) -> str:
    address = str(folder / "redis.socket")
    deadline = time.monotonic() + 20
    with socket.socket(socket.AF_UNIX) as probe:
        while probe.connect_ex(address) and time.monotonic() < deadline:
            time.sleep(0.001)
    commands = [f'EVAL "{REDIS_SCRIPT}" 2 hash{turn} set{turn}\n'
                f"UNLINK hash{turn - 40} set{turn - 40}" for turn in range(120)]
    return subprocess.run(["redis-cli", "-s", address], capture_output=True, text=True, timeout=60,
                          input="\n".join([*commands, "DBSIZE", "SHUTDOWN NOSAVE\n"])).stdout


def all_workloads() -> list[Workload]:
    def compiler(name: str, *arguments: str) -> list[str]:
        system = "/usr/bin/g++"  # the distribution's, whichever compiler builds Puddle
        return [answer_of(system, f"-print-prog-name={name}"), "-quiet", "-imultiarch",
                answer_of(system, "-print-multiarch"), "-D_GNU_SOURCE", *arguments, "-o", "-"]

    # The server is named by a link in its folder: Debian ships its binary in redis-tools, under
    # another name, while the redis-server package would start a service.
    redis = ["./redis-server", "--port", "0", "--unixsocket", "redis.socket", "--save", ""]
    return [
        Workload("lua", ["lua5.4", "trees.lua"]),
        Workload("python", ["python3", "records.py"], {"PYTHONMALLOC": "malloc"}),
        Workload("perl", ["perl", "words.pl"]),
        Workload("sqlite", ["sqlite3", ":memory:", ".read orders.sql"]),
        Workload("jq", ["jq", "-n", "-f", "groups.jq"]),
        Workload("cc1plus", compiler("cc1plus", "-O0", "templates.cpp")),
        Workload("bc", ["bc", "-q", "factor.bc"]),
        Workload("graphite", compiler("cc1", "-O2", "-floop-nest-optimize", "stencil.c")),
        Workload("ginsh", ["ginsh", "expand.ginsh"]),
        Workload("cmake", ["cmake", "-P", "fibonacci.cmake"]),
        Workload("xsltproc", ["xsltproc", "table.xsl", "table.xsl"]),
        Workload("gawk", ["gawk", "-f", "count.awk"]),
        Workload("redis", redis, client=drive_redis),
        Workload("ruby", ["ruby", "catalog.rb"]),
        SHELL_SCRIPT,
        Workload("cc1-short", compiler("cc1", "-O3", "-floop-nest-optimize", "transpose.c")),
        Workload("php", ["php", "-n", "sessions.php"], {"USE_ZEND_ALLOC": "0"}),
        Workload("make", ["make", "-rsf", "rules.mk"]),
        Workload("m4", ["m4", "towers.m4"]),
    ]
