"""The agent's fixed costs: start-up, memory, an idle process, wall time and labels."""

import time
from functools import partial

from bench.runner import Bench, Daemon, Process, Report, Series, cpu_seconds, interleave, memory_bytes

KB = 1024


def start_up(bench: Bench) -> Series:
    """Milliseconds added to a process that ends at once."""
    def seconds(env: dict[str, object]) -> float:
        variables = (f"{name}={value}" for name, value in env.items())
        return float(bench.run(bench.compile("start_often.c"), bench.size(100, 5), *variables).output)

    results = interleave(bench.size(7, 1), {"plain": partial(seconds, {}),
                                            "ours": partial(seconds, bench.with_agent("brief"))})
    return (Series(results["ours"]) - Series(results["plain"])) * 1000


def start_idle(bench: Bench, threads: int, env: dict[str, object]) -> Process:
    process = bench.start(bench.compile("idle_threads.c"), threads, env=env)
    process.wait_for_output("ready")
    return process


def added_kilobytes(bench: Bench, threads: int) -> Series:
    def resident(env: dict[str, object]) -> float:
        process = start_idle(bench, threads, env)
        time.sleep(0.3)  # The sender has had a turn.
        size = memory_bytes(process.pid)
        process.finish()
        return size / KB

    results = interleave(bench.size(3, 1), {"plain": partial(resident, {}),
                                            "ours": partial(resident, bench.with_agent("resident"))})
    return Series(results["ours"]) - Series(results["plain"])


def idle_percent(bench: Bench, daemon: Daemon, threads: int, wall: bool) -> Series:
    """The share of a core that the process and the daemon use."""
    process = start_idle(bench, threads, bench.with_agent("idle", wall=int(wall)))
    time.sleep(bench.size(2, 0.3))

    def percent(seconds: float) -> float:
        before = cpu_seconds(process.pid) + cpu_seconds(daemon.pid)
        time.sleep(seconds)
        return (cpu_seconds(process.pid) + cpu_seconds(daemon.pid) - before) / seconds * 100

    shares = Series(percent(bench.size(3, 0.5)) for _ in range(bench.size(3, 1)))
    process.finish()
    return shares


def measure(bench: Bench, report: Report) -> None:
    daemon = bench.start_daemon()
    alone, labeller = added_kilobytes(bench, 0), bench.compile("set_labels.c")
    figures = [
        ("Resident memory added to a process", alone, "KB", 2048),
        ("Resident memory added for each thread", (added_kilobytes(bench, 100) - alone) / 100, "KB", 64),
        ("An idle process with 100 threads, of a core", idle_percent(bench, daemon, 100, False), "%", 0.05),
        ("Wall time of 200 idle threads, of a core", idle_percent(bench, daemon, 200, True), "%", 2),
        ("Time added to starting and ending a process", start_up(bench), "ms", 2),
        ("`gprof_agent_label`", Series(float(bench.run(labeller, env=bench.with_agent("labels")).output)
                                       for _ in range(bench.size(7, 1))), "ns", 50),
    ]
    for figure, measured, unit, limit in figures:
        report.target(figure, measured, unit, at_most=limit)
