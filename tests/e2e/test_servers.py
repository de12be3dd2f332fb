"""Debian's own servers and interpreters give true profiles, and work as they do without one."""

import os
import signal
import socket
import urllib.request
from pathlib import Path

import pytest

from harness import PROGRAMS, accepts_connections, eventually, is_running, process_cpu_seconds, unused_port

ENOUGH_SECONDS = 1.5
FAST = ("--rate", 250)


def load_and_check(rig, pids, load, loop_function, least_in_loop=0.85):
    def spent():
        return sum(map(process_cpu_seconds, pids))

    while spent() < ENOUGH_SECONDS:
        load()
    assert rig.json("flat")["total_seconds"] == pytest.approx(spent(), rel=0.05)
    stacks = rig.stacks()

    def share(test):
        return sum(count for stack, count in stacks.items() if test(stack)) / sum(stacks.values())

    assert share(lambda stack: stack[0] == "[truncated]") <= 0.01
    assert share(lambda stack: loop_function in stack) > least_in_loop


def test_redis(rig):
    port = unused_port()
    server = rig.start_profiled("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                                "--logfile", "redis.log", run_options=FAST)
    eventually(lambda: accepts_connections(port))
    increments = []

    def ask(*words):
        return rig.run("redis-cli", "-p", port, *words).stdout.strip()

    def load():
        rig.run("redis-benchmark", "-p", port, "-q", "-n", 20000, "-P", 8, "-t", "set,incr,zadd")
        increments.append(20000)
        assert ask("eval", "local s = 0 for i = 1, 3e6 do s = s + i % 2 end return s", 0) == "1500000"

    load_and_check(rig, [server.pid], load, "aeMain")
    assert int(ask("get", "counter:__rand_int__")) == sum(increments)
    ask("bgsave")
    eventually(lambda: "Background saving terminated with success" in (rig.dir / "redis.log").read_text())
    assert server.stop() == 0


def test_nginx(rig):
    port = unused_port()
    url = f"http://127.0.0.1:{port}/page.html"
    page = "".join(f"<p>{number}</p>" for number in range(500))
    (rig.dir / "page.html").write_text(page)
    (rig.dir / "nginx.conf").write_text((PROGRAMS / "nginx.template").read_text().replace("PORT", str(port)))
    rig.profile("/usr/sbin/nginx", "-p", rig.dir, "-c", "nginx.conf", "-e", "error.log", run_options=FAST)
    pid_file = rig.dir / "nginx.pid"
    master = int(eventually(lambda: pid_file.exists() and pid_file.read_text()))

    def workers():
        pids = set(map(int, Path(f"/proc/{master}/task/{master}/children").read_text().split()))
        return pids if len(pids) == 2 else set()

    def load():
        summary = rig.run("wrk", "-t1", "-c16", "-d1s", "--timeout", 30, "-H", "Accept-Encoding: gzip", url)
        assert "errors" not in summary.stdout and "Non-2xx" not in summary.stdout

    first = eventually(workers)
    load_and_check(rig, [master, *first], load, "ngx_process_events_and_timers")
    os.kill(master, signal.SIGHUP)
    eventually(lambda: workers() and not workers() & first, "new workers")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert direct.open(url, timeout=60).read().decode() == page
    (run,) = rig.json("list")["runs"]
    eventually(lambda: workers() <= {process["pid"] for process in rig.json("list")["runs"][0]["processes"]})
    os.kill(master, signal.SIGQUIT)
    eventually(lambda: not is_running(master))
    assert run["live"] and (rig.dir / "error.log").read_text() == ""


def test_memcached(rig):
    port = unused_port()
    server = rig.start_profiled("memcached", "-l", "127.0.0.1", "-p", port, "-U", 0, "-t", 2, "-u", "nobody",
                                run_options=FAST)
    eventually(lambda: accepts_connections(port))
    requests = b"".join(b"set k%d 0 0 5\r\n%05d\r\nget k%d\r\n" % (n, n, n) for n in range(500))
    answers = b"".join(b"STORED\r\nVALUE k%d 0 5\r\n%05d\r\nEND\r\n" % (n, n) for n in range(500))

    def load():
        with socket.create_connection(("127.0.0.1", port), 60) as peer, peer.makefile("rb") as replies:
            for _ in range(20):
                peer.sendall(requests)
                assert replies.read(len(answers)) == answers

    load_and_check(rig, [server.pid], load, "event_base_loop", least_in_loop=0.7)
    assert server.stop() == 0


PYTHON_JOB = """
import concurrent.futures as futures, hashlib, json, subprocess
def job(n):
    return hashlib.sha256(json.dumps(list(range(n))).encode()).hexdigest()
for kind in futures.ThreadPoolExecutor, futures.ProcessPoolExecutor:
    with kind(2) as pool:
        print(list(pool.map(job, [500_000] * 4)))
print(subprocess.check_output(["echo", "child"]))
"""
SHELL_JOB = "for i in {1..20}; do seq 20000 | sort -r | (read -r a; echo $a; cat >/dev/null); done"
NODE_JOB = """
let sum = 0;
for (let i = 0; i < 300000; i++) sum += JSON.parse(JSON.stringify({i})).i;
console.log(sum, require('child_process').execSync('echo child').toString());
"""


@pytest.mark.parametrize("command, least_whole", [
    (["/usr/bin/python3", "-c", PYTHON_JOB], 0.99),
    (["bash", "-c", SHELL_JOB], 0.99),
    (["node", "-e", NODE_JOB], 0.8),
], ids=["python", "bash", "node"])
def test_interpreters(rig, command, least_whole):
    assert rig.profile(*command, run_options=FAST).stdout == rig.run(*command).stdout
    stacks = rig.stacks()
    cut = sum(count for stack, count in stacks.items() if stack[0] == "[truncated]")
    assert stacks and cut <= 1 + (1 - least_whole) * sum(stacks.values())
