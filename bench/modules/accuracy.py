"""Each tool's error in self and inclusive shares, on programs that time themselves."""

import re
from collections.abc import Callable
from functools import partial

from bench.runner import Bench, Report, Series, interleave_peers
from bench.samplers import PEER_PACKAGES, RATE, TOOLS, Sampler, Shares
from bench.workloads import program_service

PACKAGES = PEER_PACKAGES

Trial = tuple[int, float, float]


def errors(output: str, shares: Shares) -> Trial:
    """The number of samples, and the largest error of each kind in percentage points."""
    truth = [(name, float(own), float(inclusive))
             for name, own, inclusive in re.findall(r"^(\w+) ([\d.]+) ([\d.]+)$", output, re.M)]
    total = sum(own for _, own, _ in truth)
    return (shares.samples,
            100 * max(abs(own / total - shares.own.get(name, 0)) for name, own, _ in truth),
            100 * max(abs(both / total - shares.inclusive.get(name, 0)) for name, _, both in truth))


def try_sampler(bench: Bench, program: str, tool: type[Sampler], milliseconds: int) -> Trial:
    service = program_service(bench.compile(program), milliseconds)
    sampler = tool(bench, service)
    service.load(sampler.host)
    return errors(sampler.host.output, sampler.report()[1])


def try_gprof(bench: Bench, source: str, milliseconds: int) -> Trial:
    program = bench.compile(source, "-pg")
    output = bench.run(program, 1, milliseconds).output
    graph = bench.run("gprof", "-b", "-q", program, "gmon.out").output
    rows = re.findall(r"^\[\d+\] +([\d.]+) +([\d.]+) .* (\w+) \[\d+\]$", graph, re.M)
    total = sum(float(own) for _, own, _ in rows) or 1
    return errors(output, Shares({name: float(own) / total for _, own, name in rows},
                                 {name: float(percent) / 100 for percent, _, name in rows},
                                 0, round(total * RATE)))


def compare_tools(bench: Bench, report: Report, source: str, milliseconds: int) -> None:
    contenders: dict[str, Callable[[], Trial]] = {
        tool.name: partial(try_sampler, bench, source, tool, milliseconds) for tool in TOOLS}
    contenders["glibc and gprof"] = partial(try_gprof, bench, source, milliseconds)
    results, excuses = interleave_peers(bench.size(3, 1), contenders)
    report.table(["Tool", "Samples", "Self", "Inclusive"],
                 [[name, excuses[name]] if name in excuses else [name, *map(Series, zip(*results[name]))]
                  for name in contenders])


def measure(bench: Bench, report: Report) -> None:
    milliseconds = bench.size(3000, 300)
    samples = milliseconds * RATE // 1000
    report.heading("Accuracy")
    report.text(f"The largest error among four functions, in percentage points, at {RATE} Hz. "
                f"{samples} independent samples have a standard error of up to {50 / samples ** 0.5:.1f}.")
    compare_tools(bench, report, "known_shares.c", milliseconds)
    report.text("The same, for two functions in a loop that takes exactly 10 ms of CPU time.")
    compare_tools(bench, report, "periodic.c", milliseconds)
