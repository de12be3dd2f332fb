"""Counting programs as they ship: coverage, cost, switching and memory."""

import os
import re
import time
from functools import partial
from pathlib import Path

from bench.runner import Bench, Daemon, Report, Series, cpu_seconds, interleave
from bench.runner.processes import Process, memory_bytes, wait_for
from bench.workloads import duktape, program_service

PACKAGES = ["duktape-dev", "nginx-light", "redis-server", "sqlite3"]

FILES = {"redis": "/usr/bin/redis-server", "nginx": "/usr/sbin/nginx", "Python": "/usr/bin/python3",
         "SQLite": "/usr/lib/x86_64-linux-gnu/libsqlite3.so.0"}
SITES = 100_000  # in many_arcs.c


def measure_coverage(bench: Bench, report: Report) -> None:
    for name, path in FILES.items():
        findings = " ".join(bench.ctl("doctor", path).output.split())
        found = re.search(r"for (\d+) of (\d+) functions .*? and for (\d+) with", findings)
        assert found, findings
        live, functions, at_start = map(int, found.groups())
        report.target(f"Of {name}'s {functions:,} functions, counted from the start",
                      100 * at_start / functions, "%", at_least=99)
        report.target("The same, switched on live", 100 * live / functions, "%", at_least=95)


def measure_calls(bench: Bench, report: Report, daemon: Daemon) -> None:
    """The three run at once on one CPU, so that a change in the machine's speed falls on all alike."""
    empty: dict[str, object] = {"LD_PRELOAD": bench.compile("empty_hook.c", "-shared", "-fPIC")}
    contenders: dict[str, tuple[Path, dict[str, object]]] = {
        "plain": (duktape(bench), {}), "empty": (duktape(bench, "-pg"), empty),
        "ours": (duktape(bench), bench.with_agent("counted", count=1))}
    results: dict[str, list[float]] = {name: [] for name in contenders}
    cpu = max(os.sched_getaffinity(0))
    for _ in range(bench.size(15, 1)):
        before = cpu_seconds(daemon.pid)
        started = {name: bench.start("taskset", "-c", cpu, "env", *(f"{key}={env[key]}" for key in env),
                                     program, 1, bench.size(20, 2))
                   for name, (program, env) in contenders.items()}
        for name, process in started.items():
            results[name].append(process.finish().cpu_seconds)
        results["ours"][-1] += daemon.settled_seconds() - before
    ours = Series(results["ours"])
    report.target("Duktape as built, counted and sampled, against -pg with an empty hook",
                  ours / Series(results["empty"]), at_most=1.00)
    report.target("The same against a plain run", ours / Series(results["plain"]), at_most=1.30)


def measure_many_arcs(bench: Bench, report: Report, daemon: Daemon) -> None:
    """The difference between two numbers of calls leaves the start out, and keeps their reporting in."""
    def seconds(env: dict[str, object], *flags: str) -> float:
        program = bench.compile("many_arcs.c", "-DSPREAD", *flags)
        more, fewer = (bench.seconds_with(daemon, program, 1, size, env=env)
                       for size in bench.size((1000, 10), (20, 1)))
        return more - fewer

    results = interleave(bench.size(11, 1), {"glibc": partial(seconds, {}, "-pg"),
                                             "ours": partial(seconds, bench.with_agent("counted", count=1))})
    report.target("A call among 100,000 arcs to 100 functions, against glibc's -pg",
                  Series(results["ours"]) / Series(results["glibc"]), at_most=1.00)


def measure_off_again(bench: Bench, report: Report) -> None:
    """Two processes of one program take turns, and one has been counted in between."""
    service = program_service(duktape(bench), bench.size(2, 1))
    processes = {name: bench.start(*service.command, env=bench.with_agent(name)) for name in ("never", "off")}
    for process in processes.values():
        service.wait_until_ready(process)
    bench.ctl("count", "on", "off")
    for process in processes.values():
        service.load(process)
    bench.ctl("count", "off", "off")

    def seconds(process: Process) -> float:
        before = cpu_seconds(process.pid)
        service.load(process)
        return cpu_seconds(process.pid) - before

    results = interleave(bench.size(51, 1), {name: partial(seconds, processes[name]) for name in processes})
    ratio = Series(results["off"]) / Series(results["never"])
    for process in processes.values():
        service.stop(process)
    report.verdict("Duktape with counting off again, against never counted", ratio.show(), "1.00",
                   round(ratio.median, 2) <= 1)


def longest_call_ms(process: Process) -> float:
    lines = len(process.output.split())
    process.write_line("")
    wait_for(lambda: len(process.output.split()) > lines, "the longest call")
    return int(process.output.split()[-1]) / 1e6


def measure_switching(bench: Bench, report: Report, daemon: Daemon) -> None:
    program, took, held = bench.compile("watches_clock.c", "-ldl"), [], []
    for _ in range(bench.size(9, 1)):
        process = bench.start(program, env=bench.with_agent("crypto"))
        process.wait_for_output("\n")
        longest_call_ms(process)
        began = time.monotonic()
        answer = daemon.request(command="count", target="crypto", on=True, module="libcrypto*")
        took.append((time.monotonic() - began) * 1e3)
        held.append(longest_call_ms(process))
        process.finish()
    report.target(f"Switching on {answer['functions']:,} functions for the first time", Series(took), "ms",
                  at_most=200)
    report.target(f"The longest that a thread then waited (at worst {max(held):.1f} ms)", Series(held), "ms",
                  at_most=10)


def measure_memory(bench: Bench, report: Report) -> None:
    """While paused, calls are counted and collected, but no batch of them is built."""
    def gain(threads: int) -> int:
        name = f"sites{threads}"
        process = bench.start(bench.compile("many_arcs.c", "-DSPREAD"), threads, 10**12,
                              env=bench.with_agent(name, paused=1))

        def resident_after_work() -> int:
            enough = cpu_seconds(process.pid) + 0.15 * threads
            wait_for(lambda: cpu_seconds(process.pid) > enough, "each thread to make its calls")
            return memory_bytes(process.pid, "RssAnon")

        before = resident_after_work()
        bench.ctl("count", "on", name)
        after = resident_after_work()
        process.stop()
        return after - before

    one, many = gain(1), gain(9)
    for_a_thread = (many - one) / 8
    report.target("Memory for each call site, with the copy of its code", (one - for_a_thread) / SITES,
                  "bytes", at_most=100)
    # A thread's slots end part of the way through a page.
    report.target("And for each thread that runs it", round(for_a_thread / SITES, 1), "bytes", at_most=8)


def measure(bench: Bench, report: Report) -> None:
    daemon = bench.start_daemon()
    measure_coverage(bench, report)
    measure_calls(bench, report, daemon)
    measure_many_arcs(bench, report, daemon)
    measure_switching(bench, report, daemon)
    measure_memory(bench, report)
    measure_off_again(bench, report)
