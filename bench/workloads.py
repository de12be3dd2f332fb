"""The programs and servers that benchmarks profile, and the load that each is given."""

import os
import re
import shutil
import socket
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from bench.runner import CHECKOUT, Bench, BenchError, Outcome, Process, unused_port, wait_for

DUKTAPE = Path("/usr/share/duktape")
SERVER_PACKAGES = ["redis-server", "redis-tools", "nginx-light", "wrk", "memcached"]
NGINX_TEMPLATE = CHECKOUT / "tests/programs/nginx.template"


def duktape(bench: Bench, *flags: str, link: tuple[str, ...] = ()) -> Path:
    engine = bench.compile(DUKTAPE / "duktape.c", "-c", "-g0", *flags)
    return bench.compile("javascript.c", f"-I{DUKTAPE}", engine, *flags, *link, "-lm")


@dataclass
class Service:
    """`load` keeps it busy for a while, and returns the number of requests that it served."""

    command: list[object]
    wait_until_ready: Callable[[Process], object]
    load: Callable[[Process], int]
    stop: Callable[[Process], Outcome]


def _server(port: int, command: list[object], load: Callable[[], int]) -> Service:
    def listens() -> bool:
        with socket.socket() as peer:
            return peer.connect_ex(("127.0.0.1", port)) == 0

    def wait_until_ready(process: Process) -> None:
        try:
            wait_for(listens, f"{command[0]} to listen", 10)
        except BenchError:
            process.finish(timeout=0)  # If it has ended, its own complaint says more.
            raise

    return Service(command, wait_until_ready, lambda _: load(), Process.stop)


def redis(bench: Bench, requests: int = 200_000, share: int = 1) -> Service:
    """With a `share`, here and below, a load is that many times smaller, or as small as it can be."""
    port, kinds = unused_port(), ["set", "get", "incr", "hset", "zadd"]
    each = bench.size(requests, 10_000) // share

    def load() -> int:
        bench.run("redis-benchmark", "-p", port, "-q", "-n", each, "-P", 8, "-r", 5000, "-t", ",".join(kinds))
        return each * len(kinds)

    return _server(port, ["/usr/bin/redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], load)


def nginx(bench: Bench, share: int = 1) -> Service:
    port = unused_port()
    (bench.dir / "page.html").write_text("<p>A page of a usual size.</p>\n" * 100)
    (bench.dir / "nginx.conf").write_text(NGINX_TEMPLATE.read_text().replace("PORT", str(port)))

    def load() -> int:
        url = f"http://127.0.0.1:{port}/page.html"
        summary = bench.run("wrk", "-t1", "-c32", f"-d{max(bench.size(2, 1) // share, 1)}s", url)
        served = re.search(r"(\d+) requests in", summary.output)
        if not served or "Non-2xx" in summary.output:
            raise BenchError(f"wrk said: {summary.output}")
        return int(served[1])

    one_process = "daemon off; master_process off;"  # Not every peer follows a fork.
    command = ["/usr/sbin/nginx", "-p", bench.dir, "-c", "nginx.conf", "-e", "error.log", "-g", one_process]
    return _server(port, command, load)


def memcached(bench: Bench) -> Service:
    port, rounds, keys = unused_port(), bench.size(800, 40), range(500)
    requests = b"".join(b"set key%d 0 0 8\r\n%08d\r\nget key%d\r\n" % (key, key, key) for key in keys)
    answers = b"".join(b"STORED\r\nVALUE key%d 0 8\r\n%08d\r\nEND\r\n" % (key, key) for key in keys)

    def load() -> int:
        with socket.create_connection(("127.0.0.1", port), 30) as peer, peer.makefile("rb") as replies:
            for _ in range(rounds):
                peer.sendall(requests)
                if replies.read(len(answers)) != answers:
                    raise BenchError("memcached answered wrongly")
        return 2 * rounds * len(keys)

    command = ["/usr/bin/memcached", "-l", "127.0.0.1", "-p", port, "-U", 0, "-t", 2, "-u", "root"]
    return _server(port, command, load)


def postgres(bench: Bench, env: dict[str, object]) -> Service:
    """Each request is a connection. It refuses to run as root, and only the server itself gets `env`."""
    port, connections = unused_port(), bench.size(500, 20)
    programs, data = max(Path("/usr/lib/postgresql").glob("*/bin")), bench.dir / f"postgres-{port}"
    data.mkdir()
    as_user: list[object] = []
    if os.geteuid() == 0:
        shutil.chown(data, "nobody")
        as_user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    bench.run(*as_user, programs / "initdb", "--no-sync", "--auth=trust", "--username=postgres", data)
    (bench.dir / "query.sql").write_text("select 1;\n")
    address = ["-h", "127.0.0.1", "-p", port]

    def load(_: Process) -> int:
        bench.run(programs / "pgbench", *address, "-U", "postgres", "--no-vacuum", "--connect",
                  "-t", connections, "-f", "query.sql", "postgres")
        return connections

    def wait_until_ready(_: Process) -> None:
        wait_for(lambda: "accepting" in bench.start(programs / "pg_isready", *address).finish(
            statuses=(0, 1, 2)).output, "PostgreSQL to start")

    command = [*as_user, "env", *(f"{name}={value}" for name, value in env.items()), programs / "postgres",
               "-D", data, "-k", data, *address, "-c", "autovacuum=off"]
    return Service(command, wait_until_ready, load, Process.stop)


def program_service(program: Path, size: int) -> Service:
    """A program written with workload.h."""
    def load(process: Process) -> int:
        done = process.output.count("done")
        process.write_line("")
        wait_for(lambda: process.output.count("done") > done, f"{program.name} to do its work", 120)
        return size

    return Service([program, 0, size], lambda process: process.wait_for_output("ready"), load, Process.finish)


PYTHON_SERVICE = """import json, sys
print("ready")
for line in sys.stdin:
    for _ in range(int(sys.argv[1])):
        json.loads(json.dumps([str(n * n) for n in range(2000)]))
    print("done")"""


def python(bench: Bench, share: int = 1) -> Service:
    size = bench.size(1600, 40) // share
    command: list[object] = ["/usr/bin/python3", "-u", "-c", PYTHON_SERVICE, size]
    return replace(program_service(Path("python3"), size), command=command)
