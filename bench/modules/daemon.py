"""What the daemon costs: ingest, history on disk, queries, and a thousand agents."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from bench.runner import Bench, Report, Series, cpu_seconds, interleave, memory_bytes
from bench.runner.bench import Daemon
from bench.runner.processes import BenchError, Process, wait_for

STACKS = 100_000
BATCHES_A_SECOND = 4
BUSY_CORE = 25  # samples in a batch
DAY = 86_400
MEGABYTE = 1e6


def fresh_daemon(bench: Bench) -> Daemon:
    shutil.rmtree(bench.state_dir, ignore_errors=True)
    return bench.start_daemon()


def feed(bench: Bench, *load: object) -> Process:
    """See the top of feeder.c for the load."""
    feeder = bench.compile("feeder.c", "-lm", "-ldl")
    return bench.start(feeder, bench.socket_dir / "agent.sock", "fed", *load)


def ask(daemon: Daemon, **request: object) -> Any:
    answer = daemon.request(**request)
    if "error" in answer:
        raise BenchError(answer["error"]["message"])
    return answer


def expect_samples(daemon: Daemon, sent: int) -> None:
    answer = ask(daemon, command="flat", target="fed")
    if (answer["samples"], answer["lost_samples"]) != (sent, 0):
        raise BenchError(f"the daemon has {answer['samples']} of {sent} samples")


def milliseconds(daemon: Daemon, **request: object) -> float:
    started = time.perf_counter()
    ask(daemon, **request)
    return (time.perf_counter() - started) * 1000


def settle(daemon: Daemon) -> None:
    """Waits until everything is stored, and rollups have stopped using the CPU."""
    def is_still() -> bool:
        before = cpu_seconds(daemon.pid)
        time.sleep(0.5)
        return cpu_seconds(daemon.pid) - before < 0.005
    wait_for(lambda: not ask(daemon, command="status")["store"]["unstored_bytes"] and is_still(),
             "the daemon to settle", 120)


def measure_ingest(bench: Bench, report: Report) -> None:
    batches, samples = bench.size(10_000, 2000), 1000
    daemon = fresh_daemon(bench)
    feeder = feed(bench, 1, batches, samples, STACKS, "skewed", "now")
    feeder.wait_for_output("sent", 120)
    settle(daemon)
    rate = batches * samples / cpu_seconds(daemon.pid) / 1e6
    expect_samples(daemon, batches * samples)
    feeder.finish()
    daemon.stop()
    report.text(f"Ingest: {rate:.2f} million samples of 24 frames for each second of the daemon's CPU time, "
                f"storing included, drawn from {STACKS:,} stacks by Zipf's law.")
    report.target("Ingest, millions of samples a second on one core", rate, at_least=2)


def measure_many_stacks(bench: Bench, report: Report) -> None:
    daemon = fresh_daemon(bench)
    feeder = feed(bench, 1, STACKS // BUSY_CORE, BUSY_CORE, STACKS, "even", "past")
    feeder.wait_for_output("sent")
    expect_samples(daemon, STACKS)
    settle(daemon)
    times = Series(milliseconds(daemon, command="flat", target="fed") for _ in range(bench.size(21, 1)))
    report.target(f"`flat` on a live run with {STACKS:,} distinct stacks", times, "ms", at_most=50)
    feeder.finish()
    daemon.stop()


class History:
    """A daemon of its own that has so many seconds of one busy core."""

    def __init__(self, bench: Bench, seconds: int) -> None:
        daemon = fresh_daemon(bench)
        feeder = feed(bench, 1, seconds * BATCHES_A_SECOND, BUSY_CORE, STACKS, "skewed", "past")
        feeder.wait_for_output("sent", 120)
        settle(daemon)
        self.memory = memory_bytes(daemon.pid, "VmHWM") / MEGABYTE
        self.last_minutes = {"from": int(time.time()) - 180}
        daemon.stop()
        feeder.kill()

        # A daemon tidies as it starts, which spares waiting a minute for it.
        state, sockets = bench.state_dir.rename(bench.dir / f"state{seconds}"), bench.dir / f"sock{seconds}"
        process = bench.start(bench.gprofd, "--state-dir", state, "--socket-dir", sockets)
        self.daemon = Daemon(process, sockets)
        settle(self.daemon)
        expect_samples(self.daemon, seconds * BATCHES_A_SECOND * BUSY_CORE)
        self.disk = ask(self.daemon, command="status")["store"]["bytes"] / MEGABYTE
        self.hours = seconds / 3600

    def times(self) -> tuple[float, float]:
        """For all of it, and for its last three minutes."""
        flat = partial(milliseconds, self.daemon, command="flat", target="fed")
        return flat(), flat(**self.last_minutes)


def measure_history(bench: Bench, report: Report) -> None:
    longest = bench.size(DAY, DAY // 24)
    day, tenth = History(bench, longest), History(bench, longest // 10)
    results = interleave(bench.size(21, 1), {history: history.times for history in (tenth, day)})
    whole = {history: Series(times[0] for times in results[history]) for history in results}
    short = {history: Series(times[1] for times in results[history]) for history in results}
    for history in results:
        history.daemon.stop()
    report.table(["One busy core for", "Disk, MB", "Peak memory, MB", "flat, ms", "flat of 3 minutes, ms"],
                 [(f"{history.hours:.1f} h", f"{history.disk:.1f}", f"{history.memory:.0f}", whole[history],
                   short[history]) for history in results])
    report.target("A day of one busy core on disk", day.disk, "MB", at_most=50)
    report.target("`flat` over a day", whole[day], "ms", at_most=500)
    report.target("`flat` at ten times the history, against once", whole[day] / whole[tenth], at_most=10)
    report.target("A short window at ten times the history, against once", short[day] / short[tenth],
                  at_most=1.2)


def measure_crowd(bench: Bench, report: Report) -> None:
    agents, clients, seconds = 1000, 20, bench.size(20, 4)
    daemon = fresh_daemon(bench)
    feeder = feed(bench, agents, seconds * BATCHES_A_SECOND, 5, 1000, "skewed", "paced")
    wait_for(lambda: int(ask(daemon, command="status")["agents"]) == agents, "the agents to connect")

    def client(number: int) -> list[float]:
        """Like a person with `top` open who also lists the runs, twice a second."""
        times = []
        time.sleep(number / clients / 2)
        while "sent" not in feeder.output:
            times.append(milliseconds(daemon, command="list"))
            ask(daemon, command="flat", target=f"@{number + 1}", last=5)
            time.sleep(0.5)
        return times

    with ThreadPoolExecutor(clients) as pool:
        listing = Series(each for times in pool.map(client, range(clients)) for each in times)
    expect_samples(daemon, agents * seconds * BATCHES_A_SECOND * 5)
    memory = memory_bytes(daemon.pid, "VmHWM") / MEGABYTE
    feeder.finish()
    daemon.stop()
    report.text(f"With {agents:,} agents and {clients} clients, no sample was lost.")
    report.target("`list`, with 1,000 agents and 20 clients", listing, "ms", at_most=100)
    report.target("The daemon's peak memory then", memory, "MB", at_most=200)


def measure(bench: Bench, report: Report) -> None:
    report.heading("The daemon")
    measure_ingest(bench, report)
    measure_many_stacks(bench, report)
    measure_history(bench, report)
    measure_crowd(bench, report)
