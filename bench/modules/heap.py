"""What sampling the heap costs, beside heaptrack, gperftools and jemalloc's profiler."""

import os
import time
from collections.abc import Callable
from functools import partial

from bench.runner import Bench, Report, Series, cpu_seconds, interleave, interleave_peers, memory_bytes
from bench.workloads import program_service, redis

PACKAGES = ["heaptrack", "libgoogle-perftools4", "libjemalloc2", "redis-server", "redis-tools"]

Env = dict[str, object]


def profilers(bench: Bench) -> dict[str, tuple[Env, Env]]:
    """Each one's environment when off and when on. Two of them bring their own allocator."""
    tcmalloc, jemalloc = {"LD_PRELOAD": "libtcmalloc.so.4"}, {"LD_PRELOAD": "libjemalloc.so.2"}
    return {
        "gprofd": (bench.with_agent("off"), bench.with_agent("on", heap=1)),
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


def pair_ns(bench: Bench, threads: int, pairs: int, env: Env) -> float:
    outcome = bench.run(bench.compile("malloc_loop.c"), threads, pairs, env=env)
    return outcome.cpu_seconds / threads / pairs * 1e9


def objects_seconds(bench: Bench, size: int, env: Env) -> float:
    return bench.run(bench.compile("many_objects.cc"), 1, size, env=env).cpu_seconds


def measure_programs(bench: Bench, report: Report) -> None:
    rows: list[list[object]] = []
    for name, envs in profilers(bench).items():
        samples = name in ("gprofd", "jemalloc's profiler")  # The others record every block, slowly.
        rounds = bench.size(7 if samples else 3, 1)
        pairs, size = bench.size((50_000_000, 3000) if samples else (50_000, 20), (1000, 1))
        loop = off_and_on(rounds, partial(pair_ns, bench, 1, pairs), envs)
        program = off_and_on(rounds, partial(objects_seconds, bench, size), envs)
        if isinstance(loop, str) or isinstance(program, str):
            rows.append([name, loop if isinstance(loop, str) else program])
            continue
        added, slower = loop[1] - loop[0], (program[1] / program[0] - 1) * 100
        rows.append([name, added, slower])
        if name == "gprofd":
            report.target("What a `malloc` and `free` cost more", added, "ns", at_most=3)
            report.target("A C++ program heavy in allocation", slower, "%", at_most=5)
    report.table(["Profiler", "`malloc` and `free`, ns more", "C++ program, % more"], rows)


def measure_start(bench: Bench, report: Report) -> None:
    envs = profilers(bench)["gprofd"]
    results = interleave(bench.size(5, 1), {on: partial(pair_ns, bench, 1, 1, envs[on])
                                            for on in (False, True)})
    added = (Series(results[True]) - Series(results[False])) / 1e6
    report.text(f"Starting with `--heap` takes {added.show('ms')} more, which the other figures include.")


def measure_cores(bench: Bench, report: Report) -> None:
    cores, envs = len(os.sched_getaffinity(0)), profilers(bench)["gprofd"]
    pairs = bench.size(50_000_000, 1000)
    results = interleave(bench.size(5, 1), {on: partial(pair_ns, bench, cores, pairs, envs[on])
                                            for on in (False, True)})
    report.target(f"The same pair on {cores} cores", Series(results[True]) - Series(results[False]), "ns",
                  at_most=3)


def measure_redis(bench: Bench, report: Report) -> None:
    """One server, switched on and off, since two differ by more than is to be measured."""
    service = redis(bench)
    server = bench.start(*service.command, env=bench.with_agent("redis"))
    service.wait_until_ready(server)
    service.load(server)

    def seconds(state: str) -> float:
        bench.ctl("set", "redis", "--heap", state)
        before = cpu_seconds(server.pid)
        service.load(server)
        return cpu_seconds(server.pid) - before

    results = interleave(bench.size(9, 1), {state: partial(seconds, state) for state in ("off", "on")})
    slower = (Series(results["on"]) / Series(results["off"]) - 1) * 100
    report.target("redis under load", slower, "%", at_most=1)
    service.stop(server)


def measure_memory(bench: Bench, report: Report) -> None:
    def resident(env: Env) -> int:
        service = program_service(bench.compile("big_heap.c"), bench.size(100_000, 100))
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
    bench.start_daemon()
    for part in (measure_programs, measure_start, measure_cores, measure_redis, measure_memory):
        part(bench, report)
