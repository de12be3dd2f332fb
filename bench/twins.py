"""Measures a cost of a few percent on a machine whose speed drifts by more.

Two processes of one program work at once on one CPU, so the scheduler interleaves them every few
milliseconds. One has the feature on, and then they change places, since their layouts differ too."""

import contextlib
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from bench.runner import Bench, Process, Series, cpu_seconds
from bench.workloads import Service

Twins = list[tuple[Service, Process]]


@contextlib.contextmanager
def twins(bench: Bench, make: Callable[[], Service], *envs: dict[str, object]) -> Iterator[Twins]:
    """Both have the same environment, unless two are given."""
    cpus, pair = os.sched_getaffinity(0), []
    for env in envs[0], envs[-1]:
        service = make()
        process = bench.start("taskset", "-c", max(cpus), *service.command, env=env)
        service.wait_until_ready(process)
        service.load(process)
        pair.append((service, process))
    # A load generator that strays onto the twins' CPU triples the spread.
    os.sched_setaffinity(0, cpus - {max(cpus)} or cpus)
    try:
        yield pair
    finally:
        os.sched_setaffinity(0, cpus)
    for service, process in pair:
        service.stop(process)


def seconds_for_a_load(twin: tuple[Service, Process]) -> float:
    service, process = twin
    before = cpu_seconds(process.pid)
    service.load(process)
    return cpu_seconds(process.pid) - before


def seconds_at_once(pair: Twins) -> list[float]:
    with ThreadPoolExecutor(len(pair)) as pool:
        return list(pool.map(seconds_for_a_load, pair))


def crossed_seconds(pair: Twins, switch: Callable[[Process, bool], object], rounds: int
                    ) -> tuple[Series, Series]:
    """The CPU time of a load with the feature off, and on."""
    off, on = [0.0] * rounds, [0.0] * rounds
    for done in range(rounds):
        for plain, featured in (pair, pair[::-1]):
            switch(plain[1], False)
            switch(featured[1], True)
            without, with_it = seconds_at_once([plain, featured])
            off[done] += without / 2
            on[done] += with_it / 2
    return Series(off), Series(on)
