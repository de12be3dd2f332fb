"""Sampling servers and other programs at 100 Hz, beside gperftools, gprofng and perf."""

from dataclasses import dataclass
from functools import partial

from bench.runner import Bench, BenchError, Report, Series, cpu_seconds, interleave_peers, memory_bytes
from bench.samplers import PEER_PACKAGES, PEERS, RATE, TOOLS, Gprofd, Perf, Sampler
from bench.workloads import SERVER_PACKAGES, Service, duktape, memcached, nginx, program_service, redis

PACKAGES = [*PEER_PACKAGES, *SERVER_PACKAGES, "duktape-dev"]

SERVERS = ("redis", "nginx", "memcached")
MB = 1 << 20


@dataclass
class Trial:
    """Seconds are of CPU while the load lasted."""

    host: float
    recorder: float
    sender: float
    one_sample: float
    requests: int
    memory: int
    written: int


@dataclass
class FirstReport:
    seconds: float
    whole: float
    rate: float  # samples for each second of the host's CPU time


class Contest:
    """One service under each tool. Only a tool's first trial is reported on, since that is slow."""

    def __init__(self, bench: Bench, service: Service, in_kernel: dict[type[Sampler], float]) -> None:
        self.bench, self.service, self.in_kernel = bench, service, in_kernel
        self.reports: dict[type[Sampler], FirstReport] = {}
        contenders = {tool: partial(self._run, tool) for tool in [Sampler, *TOOLS]}
        self.trials, self.excuses = interleave_peers(bench.size(3, 1), contenders)
        for tool in (Sampler, Gprofd):
            if tool in self.excuses:
                raise BenchError(f"{service.command[0]}, {tool.name}: {self.excuses[tool]}")

    def _run(self, tool: type[Sampler]) -> Trial:
        sampler = tool(self.bench, self.service)

        def spent() -> tuple[float, ...]:
            return cpu_seconds(sampler.host.pid), sampler.recorder_seconds(), sampler.sender_seconds()

        before = spent()
        requests = self.service.load(sampler.host)
        host, recorder, sender = (now - then for now, then in zip(spent(), before))
        one_sample = sampler.handler_seconds() + self.in_kernel.get(tool, 0)
        memory = memory_bytes(sampler.host.pid) + sampler.recorder_memory()
        if tool is Sampler or tool in self.reports:
            sampler.stop()
        else:
            sampled_seconds = host if tool is Perf else cpu_seconds(sampler.host.pid)  # perf joins late.
            seconds, shares = sampler.report()
            self.reports[tool] = FirstReport(seconds, shares.whole, shares.samples / sampled_seconds)
        return Trial(host, recorder, sender, one_sample, requests, memory, sampler.bytes_written())

    def series(self, tool: type[Sampler], field: str) -> Series:
        return Series(getattr(trial, field) for trial in self.trials[tool])

    def total_percent(self, tool: type[Sampler]) -> Series:
        def per_request(each: type[Sampler]) -> Series:
            return (self.series(each, "host") + self.series(each, "recorder")) / self.series(each, "requests")

        return (per_request(tool) / per_request(Sampler) - 1) * 100

    def in_samples(self, tool: type[Sampler]) -> Series:
        return self.series(tool, "one_sample") * self.series(tool, "host") * self.reports[tool].rate

    def percent(self, tool: type[Sampler], seconds: Series) -> Series:
        return seconds / self.series(tool, "host") * 100

    def parts_percent(self, tool: type[Sampler]) -> Series:
        return self.percent(tool, self.in_samples(tool) + self.series(tool, "sender") +
                            self.series(tool, "recorder"))

    def sample_microseconds(self) -> Series:
        return self.series(Gprofd, "one_sample") * 1e6

    def row(self, tool: type[Sampler]) -> list[object]:
        if tool in self.excuses:
            return [tool.name, self.excuses[tool]]
        first = self.reports[tool]
        return [tool.name, round(first.rate), self.parts_percent(tool), self.total_percent(tool),
                (self.series(tool, "memory") - self.series(Sampler, "memory")) / MB,
                self.series(tool, "written") / 1024, f"{first.seconds:.2f}", f"{first.whole:.1%}"]


def note_targets(report: Report, name: str, contest: Contest) -> None:
    ours = contest.parts_percent(Gprofd)
    report.target(f"Sampling {name}, the daemon included", ours, "%", at_most=0.5)
    report.target(f"Whole stacks on {name}", contest.reports[Gprofd].whole * 100, "%", at_least=99)
    rivals = {tool.name: contest.parts_percent(tool) for tool in PEERS
              if tool in contest.trials and contest.reports[tool].whole >= 0.99
              and contest.reports[tool].rate >= RATE / 2}
    if rivals:
        best = min(rivals, key=lambda rival: rivals[rival].median)
        report.verdict(f"Sampling {name}, against the cheapest peer with whole stacks at that rate",
                       ours.show("%"), f"below {best}'s {rivals[best].show('%')}",
                       ours.median < rivals[best].median)


def kernel_costs(bench: Bench) -> dict[type[Sampler], float]:
    kinds = {tool: partial(tool.kernel_seconds, bench) for tool in (Sampler, Perf)}
    seconds = interleave_peers(bench.size(3, 1), kinds)[0]
    return {tool: Series(seconds.get(Perf if tool is Perf else Sampler, [0])).median for tool in TOOLS}


def measure(bench: Bench, report: Report) -> None:
    in_kernel = kernel_costs(bench)
    shrink = bench.size(1, 8)
    services = {
        "redis": redis(bench),
        "nginx": nginx(bench),
        "memcached": memcached(bench),
        "Duktape": program_service(duktape(bench), 80 // shrink),
        "deep stacks": program_service(bench.compile("deep_stacks.c"), 32_000 // shrink),
        "stdio and malloc": program_service(bench.compile("stdio_malloc.c"), 16_000_000 // shrink),
    }
    contests = {name: Contest(bench, service, in_kernel) for name, service in services.items()}

    report.heading(f"Sampling at {RATE} Hz")
    report.text("*Parts* adds up the signal handler, the CPU time of the tool's own thread and recorder, and "
                f"the kernel's work for each sample: {in_kernel[Gprofd] * 1e6:.1f} µs for a signal, and "
                f"{in_kernel[Perf] * 1e6:.1f} µs for perf. *Total* is the difference from an unprofiled run, "
                "which leaves out nothing but is as noisy as the machine. Memory includes the recorder. "
                "Start-up is left out, and with it the one copy that gprofd keeps of each module.")
    report.table(["Program", "Tool", "True rate (Hz)", "CPU, parts (%)", "CPU, total (%)", "Memory (MB)",
                  "Written (KB)", "First report (s)", "Whole stacks"],
                 [[name, *contest.row(tool)] for name, contest in contests.items() for tool in TOOLS])
    report.text("gprofd's parts:")
    report.table(["Program", "A sample (µs)", "Samples (%)", "Sender (%)", "Daemon (%)"],
                 [[name, contest.sample_microseconds(), contest.percent(Gprofd, contest.in_samples(Gprofd)),
                   contest.percent(Gprofd, contest.series(Gprofd, "sender")),
                   contest.percent(Gprofd, contest.series(Gprofd, "recorder"))]
                  for name, contest in contests.items()])
    for name in SERVERS:
        note_targets(report, name, contests[name])
    report.target("A whole sample on Duktape", contests["Duktape"].sample_microseconds(), "µs", at_most=15)
