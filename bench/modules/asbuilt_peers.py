"""redis, nginx and Python with every function counted, beside uftrace, callgrind and uprobes."""

import os
import re
import shutil
import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.runner import Bench, BenchError, Daemon, Report, Series, cpu_seconds, interleave, interleave_peers
from bench.workloads import Service, nginx, python, redis

PACKAGES = ["nginx-light", "redis-server", "redis-tools", "uftrace", "valgrind", "wrk"]

PLAIN, OURS, UFTRACE, CALLGRIND, UPROBES = "plain", "gprofd", "`uftrace -P .`", "callgrind", "uprobes"
SLOW_TOOLS_SHARE = 40  # They get this many times less work.

Maker = Callable[..., Service]


def function_offsets(bench: Bench, program: object) -> Path:
    listing = bench.run("readelf", "-Wl", "--debug-dump=frames,no-follow-links", program).output
    base = int(re.findall(r"LOAD +\w+ (\w+)", listing)[0], 16)
    path = bench.dir / "offsets"
    path.write_text("".join(f"{int(start, 16) - base:x}\n" for start in re.findall(r" pc=(\w+)", listing)))
    return path


def prefix_for(bench: Bench, tool: str, program: object) -> list[object]:
    if tool == UPROBES:
        return [bench.compile("under_uprobes.c"), function_offsets(bench, program)]
    prefixes: dict[str, list[object]] = {
        PLAIN: [], OURS: [bench.gprofctl, "run", "--name", "counted", "--count", "--"],
        UFTRACE: ["uftrace", "record", "--no-libcall", "--no-event", "-P", "."],
        CALLGRIND: ["valgrind", "--tool=callgrind"]}
    return prefixes[tool]


def seconds_a_request(bench: Bench, daemon: Daemon, make: Maker, tool: str) -> float:
    """The CPU time of the program, the tool and its collector, once the program has warmed up."""
    service = make(bench, share=1 if tool in (PLAIN, OURS) else SLOW_TOOLS_SHARE)
    process = bench.start(*prefix_for(bench, tool, service.command[0]), *service.command)
    try:
        service.wait_until_ready(process)
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        pids = [daemon.pid, process.pid, *map(int, children)]
        before = sum(map(cpu_seconds, pids))
        requests = service.load(process)
        if tool == OURS:
            daemon.request(command="list", points=0, limit=1)  # By its answer, all has been taken in.
        seconds = sum(map(cpu_seconds, pids)) - before
        if tool == OURS and not any(row["calls"] for row in bench.json("flat", process.pid)["functions"]):
            raise BenchError("no call was counted")
        os.kill(pids[-1], signal.SIGTERM)
        process.finish(statuses=range(-signal.SIGTERM, 256))
    finally:
        process.kill()
        shutil.rmtree(bench.dir / "uftrace.data", ignore_errors=True)
    return seconds / requests


def measure_program(bench: Bench, daemon: Daemon, make: Maker) -> list[object]:
    cost, slow_tools = partial(seconds_a_request, bench, daemon, make), (UFTRACE, CALLGRIND, UPROBES)
    results = interleave(bench.size(5, 1), {tool: partial(cost, tool) for tool in (PLAIN, OURS)})
    plain = Series(results[PLAIN])
    slow, excuses = interleave_peers(1, {tool: partial(cost, tool) for tool in slow_tools})
    return [Series(results[OURS]) / plain,
            *(excuses.get(tool) or Series(slow[tool]) / plain.median for tool in slow_tools)]


def measure(bench: Bench, report: Report) -> None:
    daemon = bench.start_daemon()
    report.heading("With every function of the executable counted, against a plain run")
    programs: dict[str, Maker] = {"redis": redis, "nginx": nginx, "Python": python}
    report.table(["Program", OURS, UFTRACE, CALLGRIND, UPROBES],
                 [[name, *measure_program(bench, daemon, make)] for name, make in programs.items()])
