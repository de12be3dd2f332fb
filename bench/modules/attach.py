"""What attaching costs a running process, and how soon it is recording."""

import time
from functools import partial
from typing import NamedTuple

from bench.modules import processes
from bench.runner import Bench, Report, Series, interleave

PACKAGES = processes.PACKAGES


class Round(NamedTuple):
    """In milliseconds. A pause takes in the busy thread's waits for a CPU."""
    held: float
    pause: float
    command: float


def one_round(bench: Bench, attaches: bool, *flags: str) -> Round:
    process = bench.start(bench.compile("attach_target.c", *flags), 99)
    process.wait_for_output("ready")
    took = bench.ctl(*(("attach", process.pid) if attaches else ("status",))).wall_seconds
    time.sleep(0.01)
    held, pause = map(float, process.stop().output.split()[-2:])
    return Round(held, pause, took * 1000)


def measure(bench: Bench, report: Report) -> None:
    bench.start_daemon()
    results = interleave(bench.size(21, 2), {
        "`attach`": partial(one_round, bench, True),
        "`attach`, with some thirty libraries": partial(one_round, bench, True, *processes.MANY_LIBRARIES),
        "`attach`, when it handles SIGURG": partial(one_round, bench, True, "-DHANDLES_SIGURG"),
        "`status`, which leaves it alone": partial(one_round, bench, False)})
    rows = []
    for name, rounds in results.items():
        held, pauses = Series(each.held for each in rounds), Series(each.pause for each in rounds)
        rows.append([name, held, f"{max(held.values):.2f}", pauses, f"{max(pauses.values):.2f}"])
    report.table(["A busy thread during", "Held, ms", "At worst", "Longest pause, ms", "At worst"], rows)
    report.target("The longest that `attach` held a thread",
                  max(each.held for rounds in results.values() for each in rounds), "ms", at_most=5)
    report.target("From starting `attach` until 100 threads are recording",
                  Series(each.command for each in results["`attach`"]), "ms", at_most=100)
