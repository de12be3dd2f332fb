"""The counting hook on Duktape, beside the least that any hashed hook can cost."""

import platform
from functools import partial

from bench.runner import Bench, Report, Series, cpu_seconds, interleave
from bench.workloads import duktape

PACKAGES = ["duktape-dev"]

EMPTY, BARE, OURS = "returns at once", "hashes, compares and adds, with no profiler", "gprofd, sampling too"


def measure(bench: Bench, report: Report) -> None:
    daemon, program = bench.start_daemon(), duktape(bench, "-pg")
    empty = bench.compile("empty_hook.c", "-shared", "-fPIC")
    hooks: dict[str, dict[str, object]] = {EMPTY: {"LD_PRELOAD": empty}, OURS: bench.with_agent("hook")}
    if platform.machine() == "x86_64":
        hooks[BARE] = {"LD_PRELOAD": f"{bench.compile('bare_hook.c', '-shared', '-fPIC')} {empty}"}

    def seconds(hook: str) -> float:
        before = cpu_seconds(daemon.pid)
        own = bench.run(program, 1, bench.size(20, 2), env=hooks[hook]).cpu_seconds
        if hook != OURS:
            return own
        daemon.request(command="list", points=0, limit=1)  # By its answer, all has been taken in.
        return own + cpu_seconds(daemon.pid) - before

    # The differences are small, so this takes many short rounds, between which little can drift.
    results = interleave(bench.size(101, 1), {hook: partial(seconds, hook) for hook in hooks})
    cost = {hook: Series(results[hook]) for hook in (EMPTY, BARE, OURS) if hook in results}
    report.heading("The hook on Duktape")
    report.table(["Hook", "CPU seconds", "Against the empty hook"],
                 [[hook, cost[hook], cost[hook] / cost[EMPTY]] for hook in cost])
    report.target("Duktape with counting and sampling, against the empty hook", cost[OURS] / cost[EMPTY],
                  at_most=1.10)
