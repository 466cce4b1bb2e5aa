"""What scripts/test-software adds to test_preload_software.py: slow, or in need of big packages."""
import hashlib
import os
import re
import signal
import socket
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import SOURCE
from support.log import Log
from support.software import INPUTS, TOOLCHAIN, assert_unharmed, command
from support.valgrind import VALGRIND, valgrind_figures


def test_building_this_project(work):
    def scenario(work, env):
        # The project needs a newer compiler and CMake than the system's may be.
        env = {**env, "PATH": os.environ["PATH"]}
        command("cmake", "-S", SOURCE, "-B", ".", "-DCMAKE_BUILD_TYPE=MinSizeRel",
                "-DCMAKE_SKIP_RPATH=ON")(work, env)
        command("make", "-j4")(work, env)
        return [hashlib.sha256((work / name).read_bytes()).digest()
                for name in ["libpuddle.so", "puddle"]]
    assert_unharmed(work, scenario, leaky=TOOLCHAIN)


@pytest.mark.parametrize("argv", [
    ["bash", INPUTS / "repository.sh"],
    ["cc", "-O1", "-flto", "-shared", INPUTS.parent / "sweep/files/sum.c"],
    ["c++", "-c", "-xc++", "-include", "vector", "/dev/null"]], ids=["git", "cc", "c++"])
def test_leaky_trees_lose_the_blocks_that_valgrind_finds(work, argv):
    """Bytes are not compared: some blocks hold copies of the environment, which differs."""
    def losses(summaries):
        return sorted((summary["lost"][1], summary["indirect"][1])
                      for summary in summaries if summary["lost"] != (0, 0))

    for folder in "a", "b":
        (work / folder).mkdir()
    log = work.preload(*argv, cwd=work / "a").log
    work.run(*VALGRIND, "--trace-children=yes", f"--log-file={work.path}/%p.valgrind", *argv,
             cwd=work / "b", timeout=900)
    reports = [path.read_text() for path in work.path.glob("*.valgrind")]
    expected = losses(valgrind_figures(report) for report in reports if "HEAP SUMMARY" in report)
    assert expected and losses(log.summaries) == expected


@pytest.mark.parametrize("module", ["threading", "subprocess", "signal", "ctypes", "mmap"])
def test_cpythons_own_tests(work, module):
    def scenario(work, env):
        run = work.run("python3", "-B", "-m", "test", "--junit-xml", work / "results.xml",
                       f"test_{module}", env=env, timeout=900)
        cases = re.findall(r'<testcase name="([^"]+)"[^>]*>(?:<(skipped|failure|error))?',
                           (work / "results.xml").read_text())
        assert len(cases) > 30
        return run.status, cases
    # ctypes looks for libraries with the compiler, and a lock's _at_fork_reinit drops its old one.
    leaky = {"ctypes": TOOLCHAIN, "threading": ["python3"]}
    assert_unharmed(work, scenario, leaky=leaky.get(module, []))


def test_node(work):
    assert_unharmed(work, command("node", INPUTS / "workers.js"))


def test_java(work):
    assert_unharmed(work, command("java", INPUTS / "Workers.java"), leaky=["java"])


@pytest.mark.parametrize("mode", ["debug", "fast"])
def test_go(work, mode):
    """Go ends by a bare system call, so only the command can tell what the process held."""
    command("go", "build", INPUTS / "workers.go")(work, {})
    plain = work.run(work / "workers")
    run = work.puddle("run", "--output", "run", "--mode", mode, "--", work / "workers")
    assert (run.status, run.stdout) == (0, plain.stdout)
    own, = [summary for summary in Log(work.puddle("report", "run").stdout).summaries
            if summary["program"] == "workers"]
    assert own["allocations"] > 1000 and (own["errors"], own["ending"]) == (0, "unfinished")


def test_rust(work):
    command("rustc", "-O", INPUTS / "workers.rs")(work, {})
    assert_unharmed(work, command(work / "workers"))


def test_stress_ng(work):
    def scenario(work, env):
        run = work.run("stress-ng", "--malloc", 2, "--malloc-pthreads", 2, "--malloc-ops", 300000,
                       "--verify", env=env)
        assert "successful run completed" in run.stderr and "fail:" not in run.stderr
        return run.status

    def stores_a_word_in_a_smaller_block(error):
        return (error.kind == "overflow" and error.fields["size"] + error.fields["extent"] <= 8
                and "allocated by calloc" in error)
    assert_unharmed(work, scenario, is_known=stores_a_word_in_a_smaller_block)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def await_server(server, port):
    while server.poll() is None:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    pytest.fail(f"the server ended: {server.communicate()}")


def test_redis(work):
    def scenario(work, env):
        port = free_port()

        def ask(*words):
            return command("redis-cli", "-p", port, *words)(work, {})[0]

        with work.start("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                        "--enable-debug-command", "local", env=env) as server:
            await_server(server, port)
            command("redis-benchmark", "-p", port, "-n", 20000, "-P", 8, "-r", 9999, "-q")(work, {})
            ask("flushall", "async")
            ask("debug", "populate", 100000)
            ask("bgsave")
            while "rdb_bgsave_in_progress:1" in ask("info", "persistence"):
                time.sleep(0.05)
            answers = ask("debug", "reload", "nosave"), ask("dbsize"), ask("debug", "digest")
            server.terminate()
            return answers, server.wait(60)
    assert_unharmed(work, scenario)


NGINX = """
daemon off; worker_processes 2; pid nginx.pid; error_log stderr; user {user};
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location /proxy/ {{ proxy_pass http://127.0.0.1:{port}/; }}
        location / {{ root .; gzip on; gzip_types *; }}
    }}
}}
"""


def test_nginx(work):
    def scenario(work, env):
        port = free_port()
        (work / "nginx.conf").write_text(NGINX.format(port=port, user=work.path.owner()))
        (work / "page").write_text(" ".join(map(str, range(9999))))
        client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        client.addheaders = [("Accept-Encoding", "gzip")]

        def fetch(path):
            with client.open(f"http://127.0.0.1:{port}/{path}") as response:
                return response.read()

        with work.start("nginx", "-p", work.path, "-c", "nginx.conf", "-e", "stderr",
                        env=env) as server, ThreadPoolExecutor(4) as clients:
            await_server(server, port)
            pages = set(clients.map(fetch, ["page", "proxy/page"] * 500))
            server.send_signal(signal.SIGHUP)
            pages |= set(clients.map(fetch, ["page", "proxy/page"] * 500))
            server.send_signal(signal.SIGQUIT)
            return pages, server.wait(60)
    assert_unharmed(work, scenario)
