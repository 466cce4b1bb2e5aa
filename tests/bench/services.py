"""Servers under load on loopback: their throughput, and the latency that 99% of requests keep."""
import contextlib
import os
import re
import signal
import socket
import statistics
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from typing import Iterator

from peers import Peer
from runner import Failure, Run, Runner
from tables import print_table, show
from workloads import Workload

NGINX_SETTINGS = """daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server { listen 127.0.0.1:PORT; root .; }
}
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def serving(port: int, pid_file: Path) -> Iterator[None]:
    """Waits until the server listens, and afterwards asks it to end."""
    deadline = time.monotonic() + 20
    while not pid_file.exists() or not pid_file.read_text().strip():
        if time.monotonic() > deadline:
            raise Failure("the server did not start")
        time.sleep(0.01)
    with socket.socket() as probe:
        while probe.connect_ex(("127.0.0.1", port)) and time.monotonic() < deadline:
            time.sleep(0.01)
    yield
    os.kill(int(pid_file.read_text()), signal.SIGTERM)


def figures(pattern: str, *argv: object) -> re.Match[str]:
    output = subprocess.run(list(map(str, argv)), capture_output=True, text=True, timeout=60).stdout
    found = re.search(pattern, output)
    if not found or "Non-2xx" in output:
        raise Failure(f"the client printed {output[-100:]!r}")
    return found


def redis(port: int) -> Workload:
    def client(folder: Path) -> str:
        with serving(port, folder / "redis.pid"):
            found = figures(r'"SET","([\d.]+)"(?:,"[\d.]+"){4},"([\d.]+)"', "redis-benchmark",
                            "-p", port, "-t", "set", "-n", 200_000, "-r", 1_000_000, "-d", 100,
                            "--csv")
        return f"{found[1]} {found[2]}"

    return Workload("redis", ["./redis-server", "--bind", "127.0.0.1", "--port", str(port),
                              "--save", "", "--pidfile", "redis.pid"], client=client)


def nginx(port: int) -> Workload:
    def client(folder: Path) -> str:
        with serving(port, folder / "nginx.pid"):
            found = figures(r"(?s)99% +([\d.]+)(us|ms).*Requests/sec: +([\d.]+)", "wrk",
                            "--threads", 1, "--connections", 50, "--duration", "2s", "--latency",
                            f"http://127.0.0.1:{port}/table.xsl")
        return f"{found[3]} {float(found[1]) / (1000 if found[2] == 'us' else 1)}"

    return Workload("nginx", ["/usr/sbin/nginx", "-p", ".", "-e", "stderr", "-c", "nginx.conf"],
                    client=client, files={"nginx.conf": NGINX_SETTINGS.replace("PORT", str(port))})


def time_services(runner: Runner, peers: list[Peer]) -> None:
    rates: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    latencies: defaultdict[tuple[str, str], list[float]] = defaultdict(list)

    def judge(workload: Workload, peer: Peer, run: Run) -> float:
        rate, latency = map(float, run.output.split())
        rates[workload.name, peer.name].append(rate)
        latencies[workload.name, peer.name].append(latency)
        return run.seconds

    compared = [peer for peer in peers if peer.name in ("glibc", "puddle-watch", "puddle")]
    # A tail is noisier than a mean, and the best round would hide it.
    scores = runner.compare([redis(free_port()), nginx(free_port())], compared, judge,
                            3 * runner.rounds)
    print_table("Services: median of the rounds", [
        ["", *(peer.name for peer in compared)],
        *([f"{name}: {what}",
           *(show(statistics.median(rounds[name, peer.name]) if peer.name in row else None,
                  digits=digits) for peer in compared)]
          for name, row in scores.items()
          for what, rounds, digits in (("requests a second", rates, 0),
                                       ("99th percentile, ms", latencies, 2)))])
