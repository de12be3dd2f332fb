"""gprofd and its peers behind one face: each samples a service at 100 Hz, and reports shares."""

import os
import platform
import re
import shutil
import signal
import struct
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench.runner import (CHECKOUT, Bench, BenchError, Outcome, Process, cpu_seconds, memory_bytes,
                          thread_cpu_seconds, wait_for)
from bench.workloads import Service

RATE = 100
PEER_PACKAGES = ["google-perftools", "libgoogle-perftools4", "binutils", "linux-perf", "libc6-dbg"]
ENTRY_POINT = re.compile(r"__libc_start|start_thread|clone3?\b")


@dataclass
class Shares:
    """Fractions of all samples: by function, and of those whose stack reaches an entry point."""

    own: dict[str, float]
    inclusive: dict[str, float]
    whole: float
    samples: int


def shares_of(stacks: Iterable[tuple[list[str], int]]) -> Shares:
    """Each stack runs from root to leaf, and comes with its number of samples."""
    own: Counter[str] = Counter()
    inclusive: Counter[str] = Counter()
    whole = 0
    for stack, count in stacks:
        own[stack[-1]] += count
        inclusive.update(dict.fromkeys(stack, count))
        whole += count if any(map(ENTRY_POINT.search, stack)) else 0
    if not (total := own.total()):
        raise BenchError("it took no samples")
    return Shares({name: count / total for name, count in own.items()},
                  {name: count / total for name, count in inclusive.items()}, whole / total, total)


def read_folded(text: str) -> list[tuple[list[str], int]]:
    return [(stack.split(";"), int(count)) for stack, count in re.findall(r"^(.+) (\d+)$", text, re.M)]


def size_on_disk(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


class Sampler:
    """One run of a service. This one profiles nothing."""

    name = "no profiler"

    def __init__(self, bench: Bench, service: Service) -> None:
        self.bench = bench
        self.service = service
        self.output = bench.dir / "profile.er"
        self.recorder: Process | None = None
        self._times = bench.dir / "handler-times"
        self._times.write_bytes(bytes(24))
        self._timer = bench.compile("handler_timer.c", "-shared", "-fPIC",
                                    f"-I{CHECKOUT}/agent/arch/{platform.machine()}")
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.unlink(missing_ok=True)
        self.host = self._start()
        service.wait_until_ready(self.host)
        self._attach()
        os.kill(self.host.pid, signal.SIGURG)
        wait_for(lambda: self._times.read_bytes()[0], "the handler to be timed")

    def _launch(self, *prefix: object, **env: object) -> Process:
        env.update(LD_PRELOAD=f"{self._timer} {env.get('LD_PRELOAD', '')}".strip(), HANDLER_TIMES=self._times)
        return self.bench.start(*prefix, *self.service.command, env=env)

    def _start(self) -> Process:
        return self._launch()

    def _attach(self) -> None:
        """For a tool that joins a running process."""

    @staticmethod
    def kernel_seconds(bench: Bench) -> float:
        """What the kernel spends on one sample."""
        return max(0.0, float(bench.run(bench.compile("signal_cost.c")).output))

    def _settle(self) -> None:
        """Lets the recorder finish starting, which is no part of its steady cost."""
        def is_quiet() -> bool:
            before = self.recorder_seconds()
            time.sleep(0.3)
            return self.recorder_seconds() - before < 0.001

        wait_for(is_quiet, f"{self.name} to settle")

    def bytes_written(self) -> int:
        return size_on_disk(self.output)

    def handler_seconds(self) -> float:
        """The mean time in the signal handler, or 0 for a tool that has none."""
        _, calls, nanoseconds = struct.unpack("3Q", self._times.read_bytes())
        return float(nanoseconds / calls / 1e9) if calls else 0

    def recorder_seconds(self) -> float:
        return cpu_seconds(self.recorder.pid) if self.recorder else 0

    def sender_seconds(self) -> float:
        return thread_cpu_seconds(self.host.pid, "gprof-agent")

    def recorder_memory(self) -> int:
        return memory_bytes(self.recorder.pid) if self.recorder else 0

    def stop(self) -> None:
        self.service.stop(self.host)

    def report(self) -> tuple[float, Shares]:
        """Stops, and returns the seconds that a first list of functions took, and the shares."""
        began = time.monotonic()
        self.stop()
        self._list_functions()
        return time.monotonic() - began, self._shares()

    def _list_functions(self) -> None:
        raise BenchError("there is no profile")

    def _shares(self) -> Shares:
        raise BenchError("there is no profile")


class Gprofd(Sampler):
    name = "gprofd"

    def _start(self) -> Process:
        self.recorder = self.bench.start_daemon("--state-dir", self.output).process
        return self._launch(**self.bench.with_agent("service", rate=RATE))

    def _attach(self) -> None:
        wait_for(lambda: bool(self.bench.json("status")["agents"]), "the agent to connect")
        self._settle()

    def bytes_written(self) -> int:
        return super().bytes_written() - size_on_disk(self.output / "modules")

    def stop(self) -> None:
        super().stop()
        assert self.recorder
        self.recorder.stop()

    def report(self) -> tuple[float, Shares]:
        seconds = self.bench.ctl("flat").wall_seconds
        stacks = read_folded(self.bench.ctl("export", "--format", "folded").output)
        self.stop()
        return seconds, shares_of(stack for stack in stacks if stack[0][-1] != "[unsampled]")


class Gperftools(Sampler):
    name = "gperftools"

    def _start(self) -> Process:
        return self._launch(LD_PRELOAD="libprofiler.so.0", CPUPROFILE=self.output, CPUPROFILE_FREQUENCY=RATE)

    def _list_functions(self) -> None:
        command = ("google-pprof", "--collapsed", Path(str(self.service.command[0])).resolve(), self.output)
        self._folded = self.bench.run(*command).output

    def _shares(self) -> Shares:
        return shares_of(read_folded(re.sub(r"<[0-9a-f]+>|;[^;\n]*\[inline\]", "", self._folded)))


class Gprofng(Sampler):
    """Its default period is 10 ms. Some versions sample at 10 Hz, whatever they are asked."""

    name = "gprofng"

    def _start(self) -> Process:
        return self._launch("gprofng", "collect", "app", "-p", "on", "-a", "off",
                            "-O", self.output)

    def _list_functions(self) -> None:
        self._table = self.bench.run("gprofng", "display", "text", "-metrics", "e.totalcpu:i.totalcpu:name",
                                     "-functions", self.output).output

    def _shares(self) -> Shares:
        rows = re.findall(r"^ *(\d+\.\d*) +(\d+\.\d*) +(\S.*)$", self._table, re.M)
        total = max((float(seconds) for _, seconds, _ in rows), default=0)
        if not total:
            header = self.bench.run("gprofng", "display", "text", "-header", self.output).output
            raise BenchError(" ".join(re.findall(r"\*\*\* (.*Error.*)", header)) or "it took no samples")
        inclusive = {name: float(seconds) / total for _, seconds, name in rows}
        cut = sum(inclusive.get(name, 0) for name in ("<Truncated-stack>", "<Stack-unwind-failed>"))
        own = {name: float(seconds) / total for seconds, _, name in rows}
        return Shares(own, inclusive, 1 - cut, round(total * RATE))


class Perf(Sampler):
    name = "perf"
    record = ("perf", "record", "-e", "cpu-clock", "--no-buildid-cache", "--no-bpf-event",
              "--max-size", "500M")
    stack_bytes = 8192  # Its default.

    @staticmethod
    def kernel_seconds(bench: Bench) -> float:
        """Taken at a high rate to stand out from the noise, which flatters it with warm caches."""
        rate, program = 1000, bench.compile("stolen_time.c")
        sampled = bench.run(*Perf.record, "--call-graph", "dwarf", "-F", rate,
                            "-o", bench.dir / "stolen.data", program)
        return max(0.0, float(sampled.output) - float(bench.run(program).output)) / rate

    def _attach(self) -> None:
        self.recorder = self.bench.start(*self.record, "--call-graph", f"dwarf,{self.stack_bytes}",
                                         "-F", RATE, "-o", self.output, "-p", self.host.pid)
        try:
            wait_for(lambda: self.output.exists() and self.output.stat().st_size, "perf to start", 5)
        except BenchError:
            self.stop()  # Its own complaint says more.
            raise
        self._settle()

    def stop(self) -> None:
        assert self.recorder
        try:
            self.recorder.stop(signal.SIGINT)
        finally:
            super().stop()

    def _unwind(self, *options: str) -> Outcome:
        return self.bench.run("perf", "script", "-i", self.output, "--no-inline", "--max-stack", 1024,
                              "-F", "ip,sym", *options)

    def unwinding_seconds(self) -> float:
        """For one sample, once it has stopped. A difference leaves out its loading of the files."""
        whole, half = self._unwind(), self._unwind("--time", "0%-50%")
        samples = whole.output.count("\n\n") - half.output.count("\n\n")
        return (whole.cpu_seconds - half.cpu_seconds) / max(samples, 1)

    def _list_functions(self) -> None:
        self._script = self._unwind().output

    def _shares(self) -> Shares:
        samples = (re.findall(r"^\s*[0-9a-f]+ (.+)$", text, re.M) for text in self._script.split("\n\n"))
        return shares_of((stack[::-1], 1) for stack in samples if stack)


PEERS: list[type[Sampler]] = [Gperftools, Gprofng, Perf]
TOOLS: list[type[Sampler]] = [Gprofd, *PEERS]
