"""What a server of many processes pays: for each fork, and for workers that are idle."""

import shutil
import time
from collections.abc import Sequence
from functools import partial

from bench.runner import Bench, BenchError, Daemon, Process, Report, Series, cpu_seconds, interleave
from bench.runner.processes import family_cpu_seconds, wait_for
from bench.workloads import Service, postgres

WORKERS = 80
MANY_LIBRARIES = ["-Wl,--no-as-needed", "-l:libcurl.so.4"]  # It brings in some thirty, as PostgreSQL does.
PACKAGES = ["libcurl4", "postgresql"]


def fork_seconds(bench: Bench, daemon: Daemon, flags: Sequence[str], env: dict[str, object]) -> float:
    """The CPU time of a fork and its exit, in the program and the daemon."""
    program, forks = bench.compile("fork_often.c", *flags), bench.size(500, 20)
    return bench.seconds_with(daemon, program, forks, env=env) / forks


def fork_milliseconds(bench: Bench, daemon: Daemon, *flags: str) -> Series:
    """What the agent adds to that."""
    seconds = partial(fork_seconds, bench, daemon, flags)
    results = interleave(bench.size(9, 1), {"plain": partial(seconds, {}),
                                            "ours": partial(seconds, bench.with_agent("forks"))})
    return (Series(results["ours"]) - Series(results["plain"])) * 1000


def connection_milliseconds(bench: Bench, daemon: Daemon) -> Series:
    """What it adds to a connection to PostgreSQL that runs one query."""
    agent = shutil.copy(bench.agent, bench.dir)  # The server may run as another user.

    def seconds(service: Service, server: Process) -> float:
        before = cpu_seconds(daemon.pid) + family_cpu_seconds(server.pid)
        connections = service.load(server)
        return (daemon.settled_seconds() + family_cpu_seconds(server.pid) - before) / connections

    servers = {}
    for name in ("plain", "ours"):
        env = bench.with_agent("postgres") | {"LD_PRELOAD": agent} if name == "ours" else {}
        service = postgres(bench, env)
        servers[name] = service, bench.start(*service.command)
        service.wait_until_ready(servers[name][1])
    results = interleave(bench.size(31, 1), {name: partial(seconds, *servers[name]) for name in servers})
    if not bench.json("flat", "postgres")["total_seconds"]:
        raise BenchError("PostgreSQL was not profiled")
    for service, server in servers.values():
        service.stop(server)
    return (Series(results["ours"]) - Series(results["plain"])) * 1000


def idle_percent(bench: Bench, daemon: Daemon, wall: bool) -> Series:
    """The share of a core that the workers, their parent and the daemon use."""
    env = bench.with_agent("workers", wall=int(wall))
    server = bench.start(bench.compile("idle_workers.c"), WORKERS, env=env)
    wait_for(lambda: server.output.count("\n") == WORKERS, "the workers to start")
    pids = [daemon.pid, server.pid, *map(int, server.output.split())]
    time.sleep(bench.size(5, 0.3))

    def percent(seconds: float) -> float:
        before = sum(map(cpu_seconds, pids))
        time.sleep(seconds)
        return (sum(map(cpu_seconds, pids)) - before) / seconds * 100

    # A round holds one whole sleep of every agent.
    shares = Series(percent(bench.size(10 if wall else 30, 0.5)) for _ in range(bench.size(3, 1)))
    server.finish()
    return shares


def measure(bench: Bench, report: Report) -> None:
    daemon = bench.start_daemon("--system")
    figures = [
        (f"{WORKERS} idle processes, of a core", idle_percent(bench, daemon, False), "%", 0.2),
        (f"Wall time of {WORKERS} idle processes, of a core", idle_percent(bench, daemon, True), "%", 1),
        ("CPU added to a fork", fork_milliseconds(bench, daemon), "ms", 0.5),
        ("CPU added to a fork, with some thirty libraries", fork_milliseconds(bench, daemon, *MANY_LIBRARIES),
         "ms", 0.5),
    ]
    for figure, measured, unit, limit in figures:
        report.target(figure, measured, unit, at_most=limit)
    report.text(f"A connection to PostgreSQL takes {connection_milliseconds(bench, daemon).show('ms')} more.")
