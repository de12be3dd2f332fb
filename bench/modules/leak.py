"""Whether a slow leak stands out under heavy churn. It takes ten minutes."""

from bench.runner import Bench, Report

ON_REQUEST = True


def measure(bench: Bench, report: Report) -> None:
    bench.start_daemon()
    seconds, program = bench.size(600, 1), bench.compile("slow_leak.c")
    names = [f"leak-{number}" for number in range(bench.size(5, 1))]
    for process in [bench.start(program, 1, seconds, env=bench.with_agent(name, heap=1)) for name in names]:
        process.finish(seconds + 120)
    grown = [{row["name"]: row["self_bytes"] for row in
              bench.json("flat", name, "--metric", "growth", "--last", "1h")["functions"]}
             for name in names]
    report.table(["Run", "`leak`, MB", "`churn`, MB"],
                 [[name, *(f"{rows.get(function, 0) / 1e6:.1f}" for function in ("leak", "churn"))]
                  for name, rows in zip(names, grown, strict=True)])
    first = sum(rows.get("leak", 0) > rows.get("churn", 0) for rows in grown)
    report.verdict("A leak of 1 MB a minute is first in `growth` after ten minutes",
                   f"in {first} of {len(names)} runs", "in all", first == len(names))
