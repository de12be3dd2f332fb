"""What attaching costs a running process, and how soon it is recording."""

import time
from functools import partial

from bench.runner import Bench, Report, Series, interleave


def one_attach(bench: Bench, threads: int, attaches: bool) -> tuple[float, float]:
    """Milliseconds for which a busy thread stood still, and those that the command took."""
    process = bench.start(bench.compile("attach_target.c"), threads)
    process.wait_for_output("ready")
    took = bench.ctl(*(("attach", process.pid) if attaches else ("status",))).wall_seconds
    time.sleep(0.01)
    return float(process.stop().output.split()[-1]), took * 1000


def measure(bench: Bench, report: Report) -> None:
    bench.start_daemon()
    results = interleave(bench.size(21, 2), {"attach": partial(one_attach, bench, 99, True),
                                             "status": partial(one_attach, bench, 99, False)})
    pauses = {name: Series(pause for pause, _ in rounds) for name, rounds in results.items()}
    report.table(["A busy thread's longest pause during", "Median, ms", "Worst, ms"],
                 [[f"`gprofctl {name}`", series, f"{max(series.values):.2f}"]
                  for name, series in pauses.items()])
    report.target("The longest that `attach` holds a thread", pauses["attach"], "ms", at_most=5)
    report.target("From starting `attach` until 100 threads are recording",
                  Series(took for _, took in results["attach"]), "ms", at_most=100)
