"""A timed call beside uftrace and uprobes, on all cores, when off, in redis, and its memory."""

import os
import platform
import shutil
from functools import partial
from pathlib import Path

from bench.runner import (Bench, BenchError, Daemon, Report, Series, cpu_seconds, interleave,
                          interleave_peers, memory_bytes, wait_for)
from bench.workloads import redis

PACKAGES = ["uftrace", "redis-server", "redis-tools"]

OURS, UFTRACE, UPROBES = "gprofd", "uftrace -P, which logs every call", "uprobes, counted by perf stat"


def under_gprofd(bench: Bench, *options: str) -> list[object]:
    return [bench.gprofctl, "run", "--name", "timing", *options, "--"]


def run_probed(bench: Bench, program: Path, calls: int) -> float:
    """Needs root and tracefs. The probes are in a group of their own, and are removed again."""
    group = f"gprofd_bench_{os.getpid()}"
    if not shutil.which("perf"):
        raise BenchError("perf is not installed")
    if not os.access("/sys/kernel/tracing/uprobe_events", os.W_OK):
        raise BenchError("/sys/kernel/tracing/uprobe_events cannot be written")
    bench.run("perf", "probe", "-x", program, "-a", f"{group}:enter=leaf", "-a", f"{group}:leave=leaf%return")
    try:
        return bench.run("perf", "stat", "-e", f"{group}:*", program, 1, calls).cpu_seconds
    finally:
        bench.run("perf", "probe", "-d", f"{group}:*")


def measure_call(bench: Bench, report: Report) -> None:
    """Each tool's cost is the difference between two numbers of calls, which leaves its start out."""
    program, cores = bench.compile("timed_loop.c"), len(os.sched_getaffinity(0))

    def ours(calls: int, threads: int = 1, options: tuple[str, ...] = ("--time", "leaf")) -> float:
        return bench.run(*under_gprofd(bench, *options), program, threads, calls).cpu_seconds / threads

    def uftrace(calls: int) -> float:
        return bench.run("uftrace", "record", "--no-libcall", "--no-event", "-P", "leaf", program, 1,
                         calls).cpu_seconds

    def ns_a_call(run: partial[float], calls: int) -> float:
        calls = bench.size(calls, 10_000)
        return (run(calls) - run(calls // 10)) / (calls - calls // 10) * 1e9

    results, excuses = interleave_peers(bench.size(5, 1), {
        "not timed": partial(ns_a_call, partial(ours, options=()), 10_000_000),
        OURS: partial(ns_a_call, partial(ours), 10_000_000),
        "all cores": partial(ns_a_call, partial(ours, threads=cores), 10_000_000),
        UFTRACE: partial(ns_a_call, partial(uftrace), 1_000_000),
        UPROBES: partial(ns_a_call, partial(run_probed, bench, program), 200_000)})
    if OURS in excuses or bench.json("latency", "timing", "--last", "1h")["functions"][0]["calls"] < 10_000:
        raise BenchError(excuses.get(OURS, "the calls were not timed"))
    cost = {tool: Series(results[tool]) - Series(results["not timed"]) for tool in results}
    report.heading("A timed call")
    report.table(["Tool", "ns a call"],
                 [[tool, excuses.get(tool) or cost[tool]] for tool in (OURS, UFTRACE, UPROBES)])
    report.target("A timed call", cost[OURS], "ns", at_most=40)
    report.target(f"A timed call on {cores} cores, against one", cost["all cores"] / cost[OURS], at_most=1.05)


def switch(daemon: Daemon, on: bool, **fields: object) -> None:
    answer = daemon.request(command="time", on=on, **fields)
    if "error" in answer:
        raise BenchError(answer["error"]["message"])


def measure_memory_and_off(bench: Bench, report: Report, daemon: Daemon) -> None:
    process = bench.start(*under_gprofd(bench), bench.compile("timed_loop.c"), 1, 10**13)
    target = str(process.pid)
    wait_for(lambda: "error" not in daemon.request(command="threads", target=target), "the agent")

    def code() -> list[bytes]:
        maps = [line.split() for line in Path(f"/proc/{target}/maps").read_text().splitlines()]
        spans = [[int(end, 16) for end in words[0].split("-")] for words in maps
                 if "x" in words[1] and words[-1].endswith("timed_loop")]
        with open(f"/proc/{target}/mem", "rb", buffering=0) as memory:
            return [os.pread(memory.fileno(), end - start, start) for start, end in spans]

    def resident_after(calls: int) -> int:
        def timed() -> int:
            return sum(row["calls"] for row in daemon.request(command="latency", target=target)["functions"])
        wait_for(lambda: timed() >= calls, f"{calls} calls", 120)
        return memory_bytes(process.pid)

    before, calls = code(), bench.size(10_000_000, 100_000)
    switch(daemon, True, target=target, functions="leaf")
    early, late = resident_after(calls), resident_after(10 * calls)
    switch(daemon, False, target=target)
    is_restored = code() == before
    process.kill()
    report.target(f"Growth in memory from {calls:,} to {10 * calls:,} timed calls", (late - early) / 1000,
                  "kB", at_most=100)
    report.verdict("The program's code after `time off`", "the same" if is_restored else "changed",
                   "every byte as it was", is_restored)


def measure_redis(bench: Bench, report: Report, daemon: Daemon) -> None:
    """One server is switched back and forth, so that both sides have the same layout and data."""
    service, requests = redis(bench), bench.size(10_000, 1000)
    server = bench.start(*under_gprofd(bench), *service.command)
    service.wait_until_ready(server)
    port = service.command[service.command.index("--port") + 1]

    def seconds(on: bool) -> float:
        switch(daemon, on, target=str(server.pid), functions="call" if on else None)
        before = cpu_seconds(server.pid)
        bench.run("redis-benchmark", "-p", port, "-q", "-n", requests, "-r", 5000, "-t", "set,get")
        return cpu_seconds(server.pid) - before

    results = interleave(bench.size(31, 1), {on: partial(seconds, on) for on in (False, True)})
    service.stop(server)
    report.target("redis with `call` timed and no pipelining, against untimed",
                  Series(results[True]) / Series(results[False]), at_most=1.03)


def measure(bench: Bench, report: Report) -> None:
    if platform.machine() != "x86_64":
        report.text("Calls are timed only on x86-64.")
        return
    daemon = bench.start_daemon()
    measure_call(bench, report)
    measure_memory_and_off(bench, report, daemon)
    measure_redis(bench, report, daemon)
