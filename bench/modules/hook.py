"""The counting hook, beside the least that a hook can cost, and on all cores.

The differences are small, so this takes many short rounds, between which little can drift.
"""

import os
import platform
from functools import partial

from bench.runner import Bench, Daemon, Report, Series, cpu_seconds, interleave
from bench.workloads import duktape

PACKAGES = ["duktape-dev"]

EMPTY, BARE, OURS = "returns at once", "hashes, compares and adds, with no profiler", "gprofd, sampling too"

Hooks = dict[str, dict[str, object]]


def measure_duktape(bench: Bench, report: Report, daemon: Daemon, hooks: Hooks) -> None:
    program = duktape(bench, "-pg")

    def seconds(hook: str) -> float:
        before = cpu_seconds(daemon.pid)
        own = bench.run(program, 1, bench.size(20, 2), env=hooks[hook]).cpu_seconds
        if hook != OURS:
            return own
        daemon.request(command="list", points=0, limit=1)  # By its answer, all has been taken in.
        return own + cpu_seconds(daemon.pid) - before

    results = interleave(bench.size(101, 1), {hook: partial(seconds, hook) for hook in hooks})
    cost = {hook: Series(results[hook]) for hook in (EMPTY, BARE, OURS) if hook in results}
    report.heading("The hook on Duktape")
    report.table(["Hook", "CPU seconds", "Against the empty hook"],
                 [[hook, cost[hook], cost[hook] / cost[EMPTY]] for hook in cost])
    report.target("Duktape with counting and sampling, against the empty hook", cost[OURS] / cost[EMPTY],
                  at_most=1.10)


def measure_cores(bench: Bench, report: Report, hooks: Hooks) -> None:
    program, cores = bench.compile("tight_loop.c", "-pg"), len(os.sched_getaffinity(0))

    def seconds_a_thread(hook: str, threads: int) -> float:
        calls = bench.size(30_000_000, 1000)
        return bench.run(program, threads, calls, env=hooks[hook]).cpu_seconds / threads

    results = interleave(bench.size(51, 1), {(hook, threads): partial(seconds_a_thread, hook, threads)
                                             for hook in (EMPTY, OURS) for threads in (1, cores)})
    ratio = {hook: Series(results[hook, cores]) / Series(results[hook, 1]) for hook in (EMPTY, OURS)}
    report.target(f"A call on {cores} cores, against one (the empty hook has {ratio[EMPTY].median:.2f})",
                  ratio[OURS], at_most=1.05)


def measure(bench: Bench, report: Report) -> None:
    empty = bench.compile("empty_hook.c", "-shared", "-fPIC")
    hooks: Hooks = {EMPTY: {"LD_PRELOAD": empty}, OURS: bench.with_agent("hook")}
    if platform.machine() == "x86_64":
        hooks[BARE] = {"LD_PRELOAD": f"{bench.compile('bare_hook.c', '-shared', '-fPIC')} {empty}"}
    measure_duktape(bench, report, bench.start_daemon(), hooks)
    measure_cores(bench, report, hooks)
