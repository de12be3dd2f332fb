"""What every profile costs, against the last release, which is built from git history."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench.modules import processes
from bench.modules.daemon import BUSY_CORE, STACKS, expect_samples, feed, fresh_daemon, milliseconds, settle
from bench.modules.footprint import added_kilobytes
from bench.runner import CHECKOUT, Bench, Report, Series, cpu_seconds, interleave
from bench.samplers import RATE, Gprofd
from bench.workloads import duktape, program_service

PACKAGES = ["duktape-dev", "git", *processes.PACKAGES]
ON_REQUEST = True
RELEASE = "2272cc6"

# Sets one build up, and gives what takes a round's figure.
Trial = Callable[[Bench], Callable[[], float]]


def build_release(bench: Bench) -> Path:
    prefix = CHECKOUT / "build/bench-releases" / RELEASE
    if not (prefix / "complete").exists():
        bench.run("sh", "-ec", f"mkdir release; cd release; git -C '{CHECKOUT}' archive {RELEASE} | tar -x; "
                  f"./autogen.sh; ./configure --prefix='{prefix}'; make -j$(nproc) install", timeout=1800)
        (prefix / "complete").touch()
    return prefix


def hook(bench: Bench) -> Callable[[], float]:
    bench.start_daemon()
    program = duktape(bench, "-pg")
    return lambda: bench.run(program, 1, bench.size(20, 2), env=bench.with_agent("hook")).cpu_seconds * 1000


def sampling(bench: Bench) -> Callable[[], float]:
    service = program_service(duktape(bench), bench.size(100, 10))

    def percent() -> float:
        sampler = Gprofd(bench, service)
        before = cpu_seconds(sampler.host.pid), sampler.sender_seconds() + sampler.recorder_seconds()
        service.load(sampler.host)
        host = cpu_seconds(sampler.host.pid) - before[0]
        beside = sampler.sender_seconds() + sampler.recorder_seconds() - before[1]
        handler = sampler.handler_seconds() * RATE
        sampler.stop()
        return (handler + beside / host) * 100

    return percent


def start_up(bench: Bench) -> Callable[[], float]:
    bench.start_daemon()
    variables = [f"{name}={value}" for name, value in bench.with_agent("brief").items()]
    program = bench.compile("start_often.c")
    return lambda: float(bench.run(program, bench.size(100, 5), *variables).output) * 1000


def fork(bench: Bench) -> Callable[[], float]:
    seconds = partial(processes.fork_seconds, bench, bench.start_daemon(), processes.MANY_LIBRARIES)
    return lambda: (seconds(bench.with_agent("forks")) - seconds({})) * 1000


def memory(bench: Bench) -> Callable[[], float]:
    bench.start_daemon()
    return lambda: added_kilobytes(bench, 0).median


def ingest(bench: Bench) -> Callable[[], float]:
    def nanoseconds() -> float:
        batches, samples = bench.size(2500, 100), 1000
        daemon = fresh_daemon(bench)
        feeder = feed(bench, 1, batches, samples, STACKS, "skewed", "now")
        feeder.wait_for_output("sent", 120)
        feeder.finish()
        expect_samples(daemon, batches * samples)
        return daemon.stop().cpu_seconds / (batches * samples) * 1e9

    return nanoseconds


def query(bench: Bench) -> Callable[[], float]:
    daemon = bench.start_daemon()
    feed(bench, 1, STACKS // BUSY_CORE, BUSY_CORE, STACKS, "even", "past").wait_for_output("sent")
    expect_samples(daemon, STACKS)
    settle(daemon)
    return partial(milliseconds, daemon, command="flat", target="fed")


TRIALS: list[tuple[str, Trial, int]] = [
    ("Duktape with `-pg`, ms", hook, 21),
    ("Sampling Duktape, sum of parts, %", sampling, 7),
    ("Starting and ending a process, ms", start_up, 15),
    ("CPU added to a fork with some thirty libraries, ms", fork, 9),
    ("Memory added to a process, KB", memory, 1),
    ("Ingest, storing and one `flat`, ns a sample", ingest, 7),
    (f"`flat` on {STACKS:,} stacks, ms", query, 41),
]


@contextlib.contextmanager
def prepared(trial: Trial, prefix: Path, quick: bool) -> Iterator[Callable[[], float]]:
    with contextlib.closing(Bench(prefix, quick)) as bench:
        yield trial(bench)


def measure(bench: Bench, report: Report) -> None:
    released = build_release(bench)
    rows = []
    for figure, trial, rounds in TRIALS:
        with prepared(trial, released, bench.quick) as old, prepared(trial, bench.prefix, bench.quick) as new:
            results = interleave(bench.size(rounds, 1), {"old": old, "new": new})
        before, now = Series(results["old"]), Series(results["new"])
        rows.append([figure, before, now, now / before])
    report.table(["Figure", f"Release {RELEASE}", "This build", "Ratio"], rows)
