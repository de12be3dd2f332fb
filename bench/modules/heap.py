"""What sampling the heap costs, beside heaptrack, gperftools and jemalloc's profiler."""

import os
import platform
import re
import time
from collections.abc import Callable
from functools import partial

from bench.runner import (Bench, BenchError, Daemon, Report, Series, interleave, interleave_peers,
                          loaded_code, memory_bytes, wait_for)
from bench.twins import Twins, crossed_seconds, seconds_at_once, seconds_for_a_load, twins
from bench.workloads import Service, program_service, redis

PACKAGES = ["heaptrack", "libgoogle-perftools4", "libjemalloc2", "redis-server", "redis-tools"]

BIG_HEAP_BLOCKS, PAIRS_PER_BLOCK = 100_000, 100  # See big_heap.c.

Env = dict[str, object]


def peers(bench: Bench) -> dict[str, tuple[Env, Env]]:
    """Each one's environment when off and when on. Two of them bring their own allocator."""
    tcmalloc, jemalloc = {"LD_PRELOAD": "libtcmalloc.so.4"}, {"LD_PRELOAD": "libjemalloc.so.2"}
    return {
        "jemalloc's profiler": ({**jemalloc}, {**jemalloc, "MALLOC_CONF": "prof:true,abort_conf:true"}),
        "gperftools": ({**tcmalloc}, {**tcmalloc, "HEAPPROFILE": bench.dir / "gperftools"}),
        "heaptrack": ({}, {"LD_PRELOAD": "/usr/lib/heaptrack/libheaptrack_preload.so",
                           "DUMP_HEAPTRACK_OUTPUT": bench.dir / "heaptrack"}),
    }


def off_and_on(rounds: int, cost: Callable[[Env], float], envs: tuple[Env, Env]
               ) -> tuple[Series, Series] | str:
    """Or else the reason why it could not run."""
    results, excuses = interleave_peers(rounds, {on: partial(cost, envs[on]) for on in (False, True)})
    return next(iter(excuses.values())) if excuses else (Series(results[False]), Series(results[True]))


def added_when_on(rounds: int, cost: Callable[[bool], float]) -> Series:
    results = interleave(rounds, {on: partial(cost, on) for on in (False, True)})
    return Series(results[True]) - Series(results[False])


def pair_ns(bench: Bench, pairs: int, env: Env) -> float:
    return bench.run(bench.compile("malloc_loop.c"), 1, pairs, env=env).cpu_seconds / pairs * 1e9


def objects_seconds(bench: Bench, size: int, env: Env) -> float:
    return bench.run(bench.compile("many_objects.cc"), 1, size, env=env).cpu_seconds


def measure_programs(bench: Bench, report: Report) -> None:
    rows: list[list[object]] = []
    for name, envs in peers(bench).items():
        samples = name == "jemalloc's profiler"  # The others record every block, slowly.
        rounds = bench.size(7 if samples else 3, 1)
        pairs, size = bench.size((50_000_000, 3000) if samples else (50_000, 20), (1000, 1))
        loop = off_and_on(rounds, partial(pair_ns, bench, pairs), envs)
        program = off_and_on(rounds, partial(objects_seconds, bench, size), envs)
        if isinstance(loop, str) or isinstance(program, str):
            rows.append([name, loop if isinstance(loop, str) else program])
            continue
        rows.append([name, loop[1] - loop[0], (program[1] / program[0] - 1) * 100])
    report.table(["Profiler", "`malloc` and `free`, ns more", "C++ program, % more"], rows)


def measure_start(bench: Bench, report: Report) -> None:
    envs = bench.with_agent("off"), bench.with_agent("on", heap=1)
    added = added_when_on(bench.size(5, 1), lambda on: pair_ns(bench, 1, envs[on])) / 1e6
    report.text(f"Starting with `--heap` takes {added.show('ms')} more.")


def switch(daemon: Daemon, pid: int, on: bool) -> None:
    wait_for(lambda: "error" not in daemon.request(command="set", target=str(pid), heap=on), "the switch")


def daemon_seconds(daemon: Daemon, pair: Twins, on: bool) -> float:
    """Its CPU time for one load."""
    for _, process in pair:
        switch(daemon, process.pid, on)
    before = daemon.settled_seconds()
    seconds_at_once(pair)
    return (daemon.settled_seconds() - before) / len(pair)


def switched_seconds(bench: Bench, daemon: Daemon, make: Callable[[], Service], rounds: int,
                     interval: str = "512KiB") -> tuple[Series, Series]:
    """The CPU time of a load with the heap off, and on. The second has what it adds to the daemon's."""
    with twins(bench, make, bench.with_agent("switched")) as pair:
        for _, process in pair:
            switch(daemon, process.pid, True)
            bench.ctl("set", process.pid, "--heap-interval", interval)
        off, on = crossed_seconds(pair, lambda process, is_on: switch(daemon, process.pid, is_on),
                                  bench.size(rounds, 1))
        if not bench.quick and not bench.json("flat", process.pid, "--metric", "alloc")["total_bytes"]:
            raise BenchError(f"no block of {process.name} was sampled")
        in_daemon = added_when_on(bench.size(7, 1), partial(daemon_seconds, daemon, pair))
    return off, on + in_daemon.median


def measure_pair(bench: Bench, report: Report, daemon: Daemon) -> None:
    def added_ns(interval: str) -> Series:
        pairs = bench.size(10_000_000, 1000)
        loop = partial(program_service, bench.compile("malloc_loop.c"), pairs)
        off, on = switched_seconds(bench, daemon, loop, 15, interval)
        return (on - off) / pairs * 1e9

    report.target("A `malloc` and `free`, when almost none is sampled", added_ns("64MiB"), "ns", at_most=3)
    report.text(f"With the samples, at the usual interval, the pair costs {added_ns('512KiB').show('ns')}.")


def measure_cores(bench: Bench, report: Report, daemon: Daemon) -> None:
    """Twins would take cores from each other, so one process has short turns off and on."""
    cores, pairs = len(os.sched_getaffinity(0)), bench.size(2_000_000, 1000)
    service = program_service(bench.compile("malloc_threads.c"), pairs)
    process = bench.start(*service.command, env=bench.with_agent("cores", heap_interval=64 << 20))
    service.wait_until_ready(process)

    def ns(on: bool) -> float:
        switch(daemon, process.pid, on)
        return seconds_for_a_load((service, process)) / cores / pairs * 1e9

    added = added_when_on(bench.size(151, 1), ns)
    service.stop(process)
    report.target(f"The same on {cores} cores at once", added, "ns", at_most=3)


def big_heap(bench: Bench, *flags: str) -> Service:
    return program_service(bench.compile("big_heap.c", *flags), bench.size(BIG_HEAP_BLOCKS, 100))


def added_ns_in_big_heap(bench: Bench, *flags: str) -> Series:
    """The twins cannot change places, since switching off forgets what is held."""
    envs = bench.with_agent("off"), bench.with_agent("big", heap=1)
    added: list[float] = []
    for _ in range(bench.size(3, 1)):
        with twins(bench, partial(big_heap, bench, *flags), *envs) as pair:
            bench.ctl("set", pair[1][1].pid, "--heap-interval", "64MiB")
            added += [on - off for off, on in (seconds_at_once(pair) for _ in range(bench.size(9, 1)))]
    return Series(added) / (BIG_HEAP_BLOCKS * PAIRS_PER_BLOCK) * 1e9


def measure_pair_in_big_heap(bench: Bench, report: Report) -> None:
    report.target("The same for blocks all over a heap of 10 GB", added_ns_in_big_heap(bench), "ns",
                  at_most=3)
    crowded = added_ns_in_big_heap(bench, "-DCROWDED")
    report.text(f"If a sixth of those lie right beside a sampled block, the pair costs {crowded.show('ns')}.")


def measure_loads(bench: Bench, report: Report, daemon: Daemon) -> None:
    objects = partial(program_service, bench.compile("many_objects.cc"), bench.size(500, 1))
    for figure, make, limit in (("A C++ program heavy in allocation", objects, 5),
                                ("redis under load", partial(redis, bench, 40_000), 1)):
        # Where the stubs happen to lie matters, so the rounds come from several pairs of processes.
        pairs = [switched_seconds(bench, daemon, make, 25) for _ in range(bench.size(8, 1))]
        percents = Series(value for off, on in pairs for value in ((on / off - 1) * 100).values)
        report.target(figure, percents, "%", at_most=limit)


def measure_off(bench: Bench, report: Report, daemon: Daemon) -> None:
    """The agent could be in the path by a function of that name, or by a change to libc's."""
    service = program_service(bench.compile("malloc_loop.c"), 1000)
    plain = bench.start(*service.command)
    profiled = bench.start(*service.command, env=bench.with_agent("off"))
    for process in (plain, profiled):
        service.wait_until_ready(process)

    def is_original() -> bool:
        return loaded_code(profiled.pid, "/libc") == loaded_code(plain.pid, "/libc")

    findings = [is_original()]
    for on in (True, False):
        switch(daemon, profiled.pid, on)
        findings.append(is_original())
    exported = bench.run("nm", "-D", "--defined-only", bench.agent).output
    is_clear = findings == [True, False, True] and not re.search(r"alloc|free|memalign|_Z[nd]", exported)
    report.verdict("In `malloc`'s path, before the heap is switched on and after it is switched off",
                   "nothing" if is_clear else "something", "nothing", is_clear)


def measure_memory(bench: Bench, report: Report) -> None:
    def resident(env: Env) -> int:
        service = big_heap(bench)
        process = bench.start(*service.command, env=env)
        service.wait_until_ready(process)
        service.load(process)
        time.sleep(bench.size(2, 0))  # It has been reported by then.
        size = memory_bytes(process.pid, "RssAnon")
        service.stop(process)
        return size

    report.target("The agent's memory for a heap of 10 GB, all told",
                  (resident(bench.with_agent("big", heap=1)) - resident({})) / 1e6, "MB", at_most=5)


def measure(bench: Bench, report: Report) -> None:
    if platform.machine() != "x86_64":
        report.text("The heap is sampled only on x86-64.")
        return
    daemon = bench.start_daemon()
    measure_off(bench, report, daemon)
    measure_programs(bench, report)
    measure_start(bench, report)
    measure_pair(bench, report, daemon)
    measure_cores(bench, report, daemon)
    measure_pair_in_big_heap(bench, report)
    measure_loads(bench, report, daemon)
    measure_memory(bench, report)
