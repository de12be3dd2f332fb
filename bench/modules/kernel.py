"""Sampling the servers at 100 Hz with kernel frames, beside perf."""

import re
import time
from functools import partial
from pathlib import Path

from bench.runner import Bench, BenchError, Process, Report, Series, cpu_seconds, interleave_peers
from bench.samplers import RATE, Gprofd, Perf, Sampler
from bench.workloads import SERVER_PACKAGES, Service, memcached, nginx, redis

PACKAGES = [*SERVER_PACKAGES, "linux-perf"]
SLOW_TIMER_RATE = 4  # Of the usual timer, in a thread that has a perf event.
PARTS = ("samples", "switches", "sender", "recorder")
STACK_COPIES = (8192, 16384, 32768, 65528)
WHOLE_ENOUGH = 0.95


class GprofdWithKernel(Gprofd):
    name = "gprofd --kernel"

    def _attach(self) -> None:
        super()._attach()
        self.bench.ctl("set", "--kernel", "on")


def perf_with_whole_stacks(bench: Bench, service: Service) -> type[Sampler]:
    """With the smallest copy of the stack that is enough for this server."""
    for size in STACK_COPIES:
        class SizedPerf(Perf):
            name, stack_bytes = f"perf, copying {round(size / 1024)} KB", size

        try:
            sampler = SizedPerf(bench, service)
            service.load(sampler.host)
            if sampler.report()[1].whole >= WHOLE_ENOUGH:
                break
        except BenchError:
            break  # Its trials will say why.
    return SizedPerf


def switches(process: Process) -> int:
    texts = (path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/status"))
    return sum(int(count) for text in texts if "gprof-agent" not in text
               for count in re.findall(r"ctxt_switches:\s*(\d+)", text))


def trial(bench: Bench, service: Service, costs: dict[str, float], tool: type[Sampler]) -> dict[str, float]:
    """Each part as a percentage of the server's CPU time, after a first load has warmed it up."""
    sampler = tool(bench, service)

    def spent() -> tuple[float, ...]:
        return (cpu_seconds(sampler.host.pid), switches(sampler.host), sampler.sender_seconds(),
                sampler.recorder_seconds())

    service.load(sampler.host)
    time.sleep(0.5)  # For the harvest that reads the kernel's symbols.
    before = spent()
    for _ in range(bench.size(3, 1)):
        service.load(sampler.host)
    host, switched, sender, recorder = (now - then for now, then in zip(spent(), before))
    signals = 0 if isinstance(sampler, Perf) else SLOW_TIMER_RATE * (costs["signal"] +
                                                                     sampler.handler_seconds())
    sampler.stop()
    later = 100 * RATE * sampler.unwinding_seconds() if isinstance(sampler, Perf) else 0
    seconds = ((costs["event"] * RATE + signals) * host, switched * costs["switch"], sender, recorder)
    return {part: 100 * each / host for part, each in zip(PARTS, seconds)} | {"later": later}


def measure(bench: Bench, report: Report) -> None:
    costs = {"signal": Sampler.kernel_seconds(bench),
             "event": Series(Perf.kernel_seconds(bench) for _ in range(bench.size(3, 1))).median,
             "switch": max(0.0, float(bench.run(bench.compile("event_switch_cost.c")).output))}
    rows: list[list[object]] = []
    services = {"redis": redis(bench), "nginx": nginx(bench), "memcached": memcached(bench)}
    for name, service in services.items():
        perf = perf_with_whole_stacks(bench, service)
        tools: list[type[Sampler]] = [GprofdWithKernel, perf]
        trials, excuses = interleave_peers(
            bench.size(3, 1), {tool: partial(trial, bench, service, costs, tool) for tool in tools})
        totals = {tool: Series(sum(each[part] for part in PARTS) for each in trials[tool]) for tool in trials}
        later = {tool: Series(each["later"] for each in trials[tool]) for tool in trials}
        rows += [[name, tool.name, excuse] for tool, excuse in excuses.items()]
        rows += [[name, tool.name, *(Series(each[part] for each in trials[tool]) for part in PARTS), total,
                  later[tool]] for tool, total in totals.items()]
        ours, perfs = totals.get(GprofdWithKernel), totals.get(perf)
        if ours:
            report.target(f"Kernel frames on {name}, the daemon included", ours, "%", at_most=0.5)
        if ours and perfs:
            for words, rival in ("recording", perfs), ("recording and unwinding", perfs + later[perf]):
                report.verdict(f"Kernel frames on {name}, against perf's {words}", ours.show("%"),
                               f"below {rival.show('%')}", ours.median < rival.median)

    report.heading(f"Kernel frames at {RATE} Hz")
    report.text(f"The kernel spends {costs['event'] * 1e6:.1f} µs on a perf event's sample, and "
                f"{costs['switch'] * 1e6:.2f} µs on its timer at each context switch. gprofd's samples also "
                "include its usual timer, slowed down. Reading the kernel's symbols, once, is left out.")
    report.table(["Server", "Tool", "Samples (%)", "Switches (%)", "Sender (%)", "Recorder (%)", "Sum (%)",
                  "Unwinding afterwards (%)"], rows)
