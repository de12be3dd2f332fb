"""Ten minutes of redis under load, watching for growth."""

import os
import time

from bench.runner import Bench, Report, memory_bytes
from bench.workloads import redis

PACKAGES = ["redis-server", "redis-tools"]
ON_REQUEST = True

READINGS = 10


def anonymous_kilobytes(pid: int) -> int:
    return memory_bytes(pid, "RssAnon") // 1024


def measure(bench: Bench, report: Report) -> None:
    daemon = bench.start_daemon()
    services = [redis(bench), redis(bench)]
    plain = bench.start(*services[0].command)
    profiled = bench.start(*services[1].command, env=bench.with_agent("soak"))
    pairs = list(zip(services, (plain, profiled)))
    for service, process in pairs:
        service.wait_until_ready(process)

    rows, began = [], time.monotonic()
    for reading in range(1, READINGS + 1):
        while time.monotonic() < began + reading * bench.size(60, 0.3):
            for service, process in pairs:
                service.load(process)
        rows.append([round(time.monotonic() - began),
                     *(anonymous_kilobytes(each.pid) for each in (plain, profiled, daemon.process)),
                     len(os.listdir(f"/proc/{daemon.pid}/fd"))])

    report.heading("Soak")
    report.table(["Seconds", "Unprofiled redis (KB)", "Profiled redis (KB)", "gprofd (KB)", "Its files"],
                 rows)
    added = [row[2] - row[1] for row in rows]
    half = READINGS // 2
    # redis's own heap wanders by a few hundred kilobytes, so this compares the least of each half.
    report.target("The agent's growth in the second half of the soak", min(added[half:]) - min(added[1:half]),
                  "KB", at_most=256)
