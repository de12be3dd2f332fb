"""Counting calls, beside no -pg, a hook that only returns, glibc and uftrace."""

import os
import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.runner import Bench, BenchError, Daemon, Report, Series, cpu_seconds, interleave_peers
from bench.workloads import duktape

PACKAGES = ["duktape-dev", "g++", "uftrace"]

TOOLS = PLAIN, EMPTY, OURS, GLIBC, UFTRACE = "no `-pg`", "empty hook", "gprofd", "glibc", "uftrace"
TIGHT, DUKTAPE, VIRTUAL = "tight loop", "Duktape", "virtual calls"
ARCS, SPREAD_ARCS = "100,000 arcs to 1 function", "100,000 arcs to 100 functions"
UFTRACE_SHARE = 25  # It writes 32 bytes for each call, so it gets this many times less work.

Cost = dict[tuple[int, str], Series]


class Contest:
    """One program under each tool. Counts are read back only once, since that is slow."""

    def __init__(self, bench: Bench, daemon: Daemon, build: Callable[..., Path], size: int) -> None:
        self.bench, self.daemon, self.size = bench, daemon, size
        self.plain, self.hooked = build(), build("-pg")
        self.counts: dict[tuple[int, str], tuple[int, int]] = {}

    def _command(self, tool: str, threads: int) -> tuple[list[object], dict[str, object]]:
        command: list[object] = [self.plain if tool == PLAIN else self.hooked, threads, self.size]
        if tool == EMPTY:
            return command, {"LD_PRELOAD": self.bench.compile("empty_hook.c", "-shared", "-fPIC")}
        if tool == UFTRACE:
            shutil.rmtree(self.bench.dir / "uftrace.data", ignore_errors=True)
            return ["uftrace", "record", "--no-libcall", "--no-event", *command[:2],
                    max(1, self.size // UFTRACE_SHARE)], {}
        return command, self.bench.with_agent("counted") if tool == OURS else {}

    def _count(self, tool: str) -> int:
        if tool == OURS:
            return sum(row["calls"] for row in self.bench.json("flat")["functions"] if row["name"] == "leaf")
        if tool == GLIBC:
            table = self.bench.run("gprof", "-b", "-p", self.hooked, "gmon.out").output
            found = re.search(r"^ *(?:[\d.]+ +){3}(\d+) .* leaf$", table, re.M)
        else:
            found = re.search(r"(\d+) +leaf$", self.bench.run("uftrace", "report", "-f", "call").output, re.M)
        return int(found[1]) if found else 0

    def run(self, threads: int, tool: str) -> float:
        """Nanoseconds of CPU for each call of leaf(), with the collector's."""
        command, env = self._command(tool, threads)
        before = cpu_seconds(self.daemon.pid)
        outcome = self.bench.run(*command, env=env)
        seconds, true_calls = outcome.cpu_seconds, int(outcome.output)
        if tool == OURS:
            self.daemon.request(command="list", points=0, limit=1)  # By its answer, all has been taken in.
            seconds += cpu_seconds(self.daemon.pid) - before
        if tool in (OURS, GLIBC, UFTRACE) and (threads, tool) not in self.counts:
            self.counts[threads, tool] = self._count(tool), true_calls
        return seconds * 1e9 / true_calls


def compare(contest: Contest, name: str, cores: int, rows: list[list[object]]) -> Cost:
    keys = [(threads, tool) for threads in sorted({1, cores}) for tool in TOOLS]
    contenders = {key: partial(contest.run, *key) for key in keys}
    results, excuses = interleave_peers(contest.bench.size(7, 1), contenders)
    cost = {key: Series(values) for key, values in results.items()}
    for key in keys:
        threads, tool = key
        if key in excuses and tool != UFTRACE:
            raise BenchError(f"{name}, {tool}: {excuses[key]}")
        if key in excuses:
            rows.append([name, threads, tool, excuses[key]])
        else:
            rows.append([name, threads, tool, cost[key], cost[key] / cost[threads, PLAIN],
                         *(f"{count:,}" for count in contest.counts.get(key, ()))])
    return cost


def note_targets(report: Report, costs: dict[str, Cost]) -> None:
    script = costs[DUKTAPE]
    report.target("Duktape's cost over a plain build, against glibc's",
                  (script[1, OURS] - script[1, PLAIN]) / (script[1, GLIBC] - script[1, PLAIN]), at_most=0.5)
    for name in (ARCS, SPREAD_ARCS):
        report.target(f"A call among {name}, against glibc's", costs[name][1, OURS] / costs[name][1, GLIBC],
                      at_most=1)


def measure(bench: Bench, report: Report) -> None:
    programs: dict[str, tuple[Callable[..., Path], int]] = {
        TIGHT: (partial(bench.compile, "tight_loop.c"), 75_000_000),
        DUKTAPE: (partial(duktape, bench), 40),
        VIRTUAL: (partial(bench.compile, "virtual_calls.cc"), 50_000),
        ARCS: (partial(bench.compile, "many_arcs.c"), 1000),
        SPREAD_ARCS: (partial(bench.compile, "many_arcs.c", "-DSPREAD"), 1000),
    }
    daemon, cores = bench.start_daemon(), len(os.sched_getaffinity(0))
    rows: list[list[object]] = []
    costs, exact = {}, True
    for name, (build, size) in programs.items():
        contest = Contest(bench, daemon, build, bench.size(size, size // 20))
        costs[name] = compare(contest, name, cores, rows)
        exact &= all(counted == true for (_, tool), (counted, true) in contest.counts.items() if tool == OURS)
    report.heading("Counting")
    report.text("CPU time, the collector's included, for each call of one function that the program counts "
                f"itself. uftrace is given {UFTRACE_SHARE} times less work, to bound what it writes.")
    report.table(["Program", "Threads", "Tool", "ns", "Against plain", "Calls counted", "True calls"], rows)
    note_targets(report, costs)
    report.verdict("gprofd's counts", "exact" if exact else "wrong", "exact", exact)
