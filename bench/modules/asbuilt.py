"""Counting programs as they ship: coverage, cost, switching and memory."""

import re
import shutil
import time
from functools import partial

from bench.runner import Bench, Daemon, Report, Series, cpu_seconds, interleave, interleave_peers
from bench.runner.processes import Process, memory_bytes, wait_for
from bench.workloads import Service, duktape, nginx, program_service, redis

PACKAGES = ["duktape-dev", "nginx-light", "redis-server", "sqlite3", "uftrace", "valgrind"]

FILES = {"redis": "/usr/bin/redis-server", "nginx": "/usr/sbin/nginx", "Python": "/usr/bin/python3",
         "SQLite": "/usr/lib/x86_64-linux-gnu/libsqlite3.so.0"}
PYTHON_WORK = "import json\nfor _ in range({}): json.loads(json.dumps([str(n * n) for n in range(2000)]))"
SLOW_TOOLS_SHARE = 20  # uftrace and callgrind get this many times less work.


def measure_coverage(bench: Bench, report: Report) -> None:
    for name, path in FILES.items():
        findings = " ".join(bench.ctl("doctor", path).output.split())
        found = re.search(r"for (\d+) of (\d+) functions .*? and for (\d+) with", findings)
        assert found, findings
        live, functions, at_start = map(int, found.groups())
        report.target(f"Of {name}'s {functions:,} functions, counted from the start",
                      100 * at_start / functions, "%", at_least=99)
        report.target("The same, switched on live", 100 * live / functions, "%", at_least=95)


def run_seconds(bench: Bench, daemon: Daemon, command: list[object], env: dict[str, object]) -> float:
    before = cpu_seconds(daemon.pid)
    own = bench.run(*command, env=env).cpu_seconds
    daemon.request(command="list", points=0, limit=1)  # By its answer, all has been taken in.
    return own + cpu_seconds(daemon.pid) - before


def measure_calls(bench: Bench, report: Report, daemon: Daemon) -> None:
    seconds, counted = partial(run_seconds, bench, daemon), bench.with_agent("counted", count=1)
    empty: dict[str, object] = {"LD_PRELOAD": bench.compile("empty_hook.c", "-shared", "-fPIC")}
    size = bench.size(60, 2)
    results = interleave(bench.size(15, 1), {
        "plain": partial(seconds, [duktape(bench), 1, size], {}),
        "empty": partial(seconds, [duktape(bench, "-pg"), 1, size], empty),
        "ours": partial(seconds, [duktape(bench), 1, size], counted)})
    ours = Series(results["ours"])
    report.target("Duktape as built, counted and sampled, against -pg with an empty hook",
                  ours / Series(results["empty"]), at_most=1.00)
    report.target("The same against a plain run", ours / Series(results["plain"]), at_most=1.30)

    build, size = partial(bench.compile, "many_arcs.c", "-DSPREAD"), bench.size(1000, 2)
    results = interleave(bench.size(7, 1), {"glibc": partial(seconds, [build("-pg"), 1, size], {}),
                                            "ours": partial(seconds, [build(), 1, size], counted)})
    report.target("A call among 100,000 arcs to 100 functions, against glibc's -pg",
                  Series(results["ours"]) / Series(results["glibc"]), at_most=1.00)


def switched_costs(bench: Bench, name: str, service: Service) -> dict[str, Series]:
    """CPU time under load, against the same process before it was ever patched."""
    process = bench.start(*service.command, env=bench.with_agent(name))
    service.wait_until_ready(process)

    def seconds(state: str | None) -> float:
        if state:
            bench.ctl("count", state, name)
        before = cpu_seconds(process.pid)
        service.load(process)
        return cpu_seconds(process.pid) - before

    rounds = bench.size(7, 1)
    before = Series(seconds(None) for _ in range(rounds))
    results = interleave(rounds, {state: partial(seconds, state) for state in ("on", "off")})
    service.stop(process)
    return {"on": Series(results["on"]) / Series(results["off"]), "off": Series(results["off"]) / before}


def measure_services(bench: Bench, report: Report, daemon: Daemon) -> None:
    rows: list[list[object]] = [[name, switched_costs(bench, name, service(bench))["on"]]
                                for name, service in (("redis", redis), ("nginx", nginx))]
    size = bench.size(1000, SLOW_TOOLS_SHARE)

    def python(share: int, *tool: str, **env: object) -> float:
        shutil.rmtree(bench.dir / "uftrace.data", ignore_errors=True)
        command: list[object] = [*tool, FILES["Python"], "-c", PYTHON_WORK.format(size // share)]
        return share * run_seconds(bench, daemon, command, env)

    results, failures = interleave_peers(bench.size(3, 1), {
        "plain": partial(python, 1),
        "gprofd": partial(python, 1, **bench.with_agent("python", count=1)),
        "uftrace": partial(python, SLOW_TOOLS_SHARE, "uftrace", "record", "--no-libcall", "-P", "."),
        "callgrind": partial(python, SLOW_TOOLS_SHARE, "valgrind", "--tool=callgrind")})
    rows.append(["Python", *(failures.get(tool) or Series(results[tool]) / Series(results["plain"])
                             for tool in ("gprofd", "uftrace", "callgrind"))])
    report.heading("With every function of the executable counted, against none")
    report.table(["Program", "gprofd", "`uftrace -P .`", "callgrind"], rows)
    engine = program_service(duktape(bench), bench.size(30, 2))
    report.target("Duktape with counting off again, against before",
                  switched_costs(bench, "js", engine)["off"], at_most=1.02)


def longest_call_ms(process: Process) -> float:
    lines = len(process.output.split())
    process.write_line("")
    wait_for(lambda: len(process.output.split()) > lines, "the longest call")
    return int(process.output.split()[-1]) / 1e6


def measure_switching(bench: Bench, report: Report, daemon: Daemon) -> None:
    program, took, held = bench.compile("watches_clock.c", "-ldl"), [], []
    for _ in range(bench.size(5, 1)):
        process = bench.start(program, env=bench.with_agent("crypto"))
        process.wait_for_output("\n")
        longest_call_ms(process)
        began = time.monotonic()
        answer = daemon.request(command="count", target="crypto", on=True, module="libcrypto*")
        took.append((time.monotonic() - began) * 1e3)
        held.append(longest_call_ms(process))
        process.finish()
    report.target(f"Switching on {answer['functions']:,} functions for the first time", Series(took), "ms",
                  at_most=200)
    report.target("The longest that a thread then waited", Series(held), "ms", at_most=10)


def measure_memory(bench: Bench, report: Report) -> None:
    program, sites = bench.compile("many_arcs.c", "-DSPREAD"), 100_000
    service = program_service(program, 1)
    process = bench.start(*service.command, env=bench.with_agent("sites"))
    service.wait_until_ready(process)
    service.load(process)
    sizes = [memory_bytes(process.pid, "RssAnon")]
    bench.ctl("count", "on", "sites")
    sizes.append(memory_bytes(process.pid, "RssAnon"))
    service.stop(process)
    report.target("Memory for each call site, with the copy of its code",
                  (sizes[1] - sizes[0]) / sites, "bytes", at_most=100)


def measure(bench: Bench, report: Report) -> None:
    daemon = bench.start_daemon()
    measure_coverage(bench, report)
    measure_calls(bench, report, daemon)
    measure_switching(bench, report, daemon)
    measure_memory(bench, report)
    measure_services(bench, report, daemon)
