"""A build with patchable entries, with counting off and on, beside a plain one."""

import statistics
from functools import partial
from pathlib import Path

from bench.runner import Bench, Report, Series, interleave
from bench.workloads import duktape

PACKAGES = ["duktape-dev", "lld"]

PLAIN, BARE = "plain, with no profiler", "patchable, with no profiler"
OFF, ON = "patchable, sampled", "patchable, sampled and counted"


def measure(bench: Bench, report: Report) -> None:
    bench.start_daemon()
    count_cflags = bench.run("pkg-config", "--variable=count_cflags", "gprof-agent").output.split()
    layouts = range(1, bench.size(7, 2))

    def build(layout: int, *flags: str) -> Path:
        shuffled = ("-fuse-ld=lld", f"-Wl,--shuffle-sections=.text*={layout}")
        return duktape(bench, "-ffunction-sections", *flags, link=shuffled)

    def seconds(program: Path, env: dict[str, object]) -> float:
        return bench.run(program, 1, bench.size(10, 2), env=env).cpu_seconds

    contenders = {}
    for layout in layouts:
        patchable = build(layout, *count_cflags)
        contenders[PLAIN, layout] = partial(seconds, build(layout), {})
        contenders[BARE, layout] = partial(seconds, patchable, {})
        contenders[OFF, layout] = partial(seconds, patchable, bench.with_agent("off"))
        contenders[ON, layout] = partial(seconds, patchable, bench.with_agent("on", count=1))
    results = interleave(bench.size(21, 1), contenders)
    mean = {name: Series(map(statistics.mean, zip(*(results[name, layout] for layout in layouts))))
            for name in (PLAIN, BARE, OFF, ON)}

    report.heading("Counting that is free until asked for")
    report.text(f"Duktape, as the mean of {len(layouts)} orders of its functions.")
    report.table(["Build", "CPU seconds", "Against plain"],
                 [[name, mean[name], mean[name] / mean[PLAIN]] for name in mean])
    report.target("A patchable build with counting off, against a plain one", mean[OFF] / mean[PLAIN],
                  at_most=1.02)
