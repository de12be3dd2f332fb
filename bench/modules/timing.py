"""A timed call beside uftrace and uprobes, on all cores, when off, in redis, and its memory."""

import os
import platform
import re
from functools import partial
from pathlib import Path

from bench.runner import (Bench, BenchError, Daemon, Report, Series, cpu_seconds, interleave,
                          interleave_peers, loaded_code, memory_bytes)
from bench.workloads import program_service, redis

PACKAGES = ["uftrace", "redis-server", "redis-tools"]

OURS, UFTRACE, UPROBES = "gprofd", "uftrace -P, which logs every call", "uprobes, which only count here"
FLOOR = "two readings of the CPU's counter, and nothing else"


def under_gprofd(bench: Bench, *options: str) -> list[object]:
    return [bench.gprofctl, "run", "--name", "timing", *options, "--"]


def run_probed(bench: Bench, program: Path, calls: int) -> float:
    """In a position-independent program, an address is also an offset in the file."""
    offset, = re.findall(r"^(\w+) t leaf$", bench.run("nm", program).output, re.M)
    outcome = bench.run(bench.compile("with_uprobes.c"), offset, program, 1, calls)
    if f"probed {calls}\n" not in outcome.output:
        raise BenchError("the probes missed calls")
    return outcome.cpu_seconds


def measure_call(bench: Bench, report: Report) -> None:
    """Each tool's cost is the difference between two numbers of calls, which leaves its start out."""
    program, cores = bench.compile("timed_loop.c", "-fpie", "-pie"), len(os.sched_getaffinity(0))

    def ours(calls: int, threads: int = 1, options: tuple[str, ...] = ("--time", "leaf")) -> float:
        return bench.run(*under_gprofd(bench, *options), program, threads, calls).cpu_seconds / threads

    def floor(calls: int) -> float:
        return bench.run(bench.compile("timed_loop.c", "-DREADS_COUNTER"), 1, calls).cpu_seconds

    def uftrace(calls: int) -> float:
        return bench.run("uftrace", "record", "--no-libcall", "--no-event", "-P", "leaf", program, 1,
                         calls).cpu_seconds

    def ns_a_call(run: partial[float], calls: int) -> float:
        calls = bench.size(calls, 10_000)
        return (run(calls) - run(calls // 10)) / (calls - calls // 10) * 1e9

    results, excuses = interleave_peers(bench.size(11, 1), {
        "not timed": partial(ns_a_call, partial(ours, options=()), 10_000_000),
        OURS: partial(ns_a_call, partial(ours), 10_000_000),
        "all cores": partial(ns_a_call, partial(ours, threads=cores), 10_000_000),
        FLOOR: partial(ns_a_call, partial(floor), 10_000_000),
        UFTRACE: partial(ns_a_call, partial(uftrace), 1_000_000),
        UPROBES: partial(ns_a_call, partial(run_probed, bench, program), 200_000)})
    if OURS in excuses or bench.json("latency", "timing", "--last", "1h")["functions"][0]["calls"] < 10_000:
        raise BenchError(excuses.get(OURS, "the calls were not timed"))
    cost = {tool: Series(results[tool]) - Series(results["not timed"]) for tool in results}
    report.heading("A timed call")
    report.table(["Tool", "ns a call"],
                 [[tool, excuses.get(tool) or cost[tool]] for tool in (OURS, FLOOR, UFTRACE, UPROBES)])
    report.target("A timed call", cost[OURS], "ns", at_most=40)
    report.target(f"A timed call on {cores} cores, against one", cost["all cores"] / cost[OURS], at_most=1.05)


def switch(daemon: Daemon, on: bool, **fields: object) -> None:
    answer = daemon.request(command="time", on=on, **fields)
    if "error" in answer:
        raise BenchError(answer["error"]["message"])


def measure_memory_and_off(bench: Bench, report: Report, daemon: Daemon) -> None:
    """Nothing is asked between the two readings: each question is one more batch for the agent to keep."""
    calls = bench.size(10_000_000, 100_000)
    service = program_service(bench.compile("timed_loop.c"), calls)
    process = bench.start(*under_gprofd(bench), *service.command)
    service.wait_until_ready(process)
    target = str(process.pid)

    def resident_after(loads: int) -> int:
        for _ in range(loads):
            service.load(process)
        return memory_bytes(process.pid)

    before = loaded_code(process.pid, "timed_loop")
    switch(daemon, True, target=target, functions="leaf")
    early, late = resident_after(1), resident_after(9)
    switch(daemon, False, target=target)
    is_restored = loaded_code(process.pid, "timed_loop") == before
    if daemon.request(command="latency", target=target)["functions"][0]["calls"] != 10 * calls:
        raise BenchError("not every call was timed")
    service.stop(process)
    report.target(f"Growth in memory from {calls:,} to {10 * calls:,} timed calls", (late - early) / 1000,
                  "kB", at_most=100)
    report.verdict("The program's code after `time off`", "the same" if is_restored else "changed",
                   "every byte as it was", is_restored)


def measure_redis(bench: Bench, report: Report, daemon: Daemon) -> None:
    """One server is switched back and forth, so that both sides have the same layout and data."""
    service, requests = redis(bench), bench.size(2000, 1000)
    server = bench.start(*under_gprofd(bench), *service.command)
    service.wait_until_ready(server)
    port = service.command[service.command.index("--port") + 1]

    def seconds(on: bool) -> float:
        switch(daemon, on, target=str(server.pid), functions="call" if on else None)
        before = cpu_seconds(server.pid)
        bench.run("redis-benchmark", "-p", port, "-q", "-n", requests, "-r", 5000, "-t", "set,get")
        return cpu_seconds(server.pid) - before

    results = interleave(bench.size(151, 1), {on: partial(seconds, on) for on in (False, True)})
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
