"""Sampled seconds against the kernel's, at rates from 1 to 1000."""

from bench.runner import Bench, Report

RATES = (1, 10, 100, 333, 1000)


def measure(bench: Bench, report: Report) -> None:
    bench.start_daemon()
    program, milliseconds = bench.compile("known_shares.c"), bench.size(10_300, 300)
    running = {rate: bench.start(program, 1, milliseconds, env=bench.with_agent(f"at{rate}", rate=rate))
               for rate in RATES}
    rows, errors = [], []
    for rate, process in running.items():
        kernel = process.finish().cpu_seconds
        flat = bench.json("flat", f"at{rate}")
        unsampled = sum(row["self_seconds"] for row in flat["functions"] if row["name"] == "[unsampled]")
        errors.append(100 * (flat["total_seconds"] / kernel - 1))
        rows.append([rate, f"{kernel:.3f}", f"{flat['total_seconds']:.3f}", f"{unsampled:.3f}",
                     f"{errors[-1]:+.2f}%"])
    report.heading("Totals at every rate")
    report.table(["Rate (Hz)", "The kernel's seconds", "Reported", "Of which `[unsampled]`", "Error"], rows)
    report.target("The largest error of a total", max(max(errors), -min(errors)), "%", at_most=2)
