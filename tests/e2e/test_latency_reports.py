"""Every report and export selects by the duration of a call, and durations survive rollups."""

import math
import random
import re
import sqlite3
import struct
import time
from contextlib import closing
from datetime import datetime

import pytest

from harness import about, eventually, wire
from harness.wire import SECOND, FakeAgent
from readers.chromium import Chromium
from readers.formats import Pprof, callgrind_costs
from readers.latency import Requests, rows, share
from readers.page import MAIN, MadeUpProgram, shown, total
from readers.web import Web

SLOW = ("--slower-than", "25ms")
TARGETS = ["requests", "run.gprof"]
LATENCY, SLOWEST, CPU_IN_CALLS, NUMBER = 5, 6, 8, 1 << 47


@pytest.fixture(scope="module")
def web(module_rig):
    return Web(module_rig)


@pytest.fixture(scope="module")
def durations(module_rig, web):
    service = Requests(module_rig, "--wall", "--rate", "250", "--time", "handle", "--time", "usual_work")
    durations = service.serve(120)
    service.do("tidy")
    service.child.finish()
    module_rig.ctl("save", "-o", "run.gprof")
    return durations


@pytest.fixture(scope="module")
def served(module_rig, durations):
    """A run that has ended, and spent some time in tidy, outside any timed call."""
    return module_rig


@pytest.fixture(scope="module")
def rare_seconds(served):
    return pytest.approx(served.functions()["rare_work"]["total_seconds"], abs=0.01)


@pytest.mark.x86_64
@pytest.mark.parametrize("target", TARGETS)
def test_slow_calls_explain_themselves(served, durations, target):
    assert all("main" in stack for stack in served.stacks(target) if "handle" in stack)
    slow = served.stacks(target, *SLOW)
    assert share(slow, "rare_work") > 0 and share(slow, "handle") == 1
    # On a busy machine some usual calls are slow too.
    delayed = sum(seconds > 0.025 for seconds in durations) - len(durations) // 5
    assert sum(count for stack, count in slow.items() if "usual_work" in stack) <= 3 * delayed
    assert share(served.stacks(target, *SLOW, "--metric", "wall"), "slow_disk") > 0
    inside = served.stacks(target, "--inside", "usual_work")  # A few of these are in the timing itself.
    assert share(inside, "usual_work") > 0.5 and share(inside, "rare_work") == share(inside, "tidy") == 0
    assert share(served.stacks(target, "--faster-than", "25ms", "--inside", "handle"), "rare_work") == 0
    assert "No timed call took that long" in served.ctl("flat", target, "--slower-than", "1h").stdout


@pytest.mark.x86_64
@pytest.mark.parametrize("target", TARGETS)
def test_every_report(served, rare_seconds, target):
    flat = served.functions(target, *SLOW)
    assert flat["rare_work"]["total_seconds"] == rare_seconds and "tidy" not in flat
    seconds = pytest.approx(flat["handle"]["total_seconds"], rel=0.001)
    assert sum(point["seconds"] for point in served.json("timeline", target, *SLOW)["points"]) == seconds
    threads = served.json("threads", target, *SLOW)["threads"]
    assert sum(row["cpu_seconds"] for row in threads) == about(flat["handle"]["total_seconds"])
    assert rows(served, target, *SLOW)["handle"]["histogram"][0]["up_to_seconds"] > 0.025
    top = [["top"]] if target == "run.gprof" else []  # On a run it shows only what is to come.
    for command in (["flat"], ["graph"], ["graph", "--tree"], *top):
        assert "tidy" in served.ctl(*command, target).stdout, command
        assert "tidy" not in served.ctl(*command, target, *SLOW).stdout, command
    call_of_tidy = r"\d\.\d\d +\d+ \| +tidy\(\);"
    assert re.search(call_of_tidy, served.ctl("annotate", target).stdout)
    assert not re.search(call_of_tidy, served.ctl("annotate", target, *SLOW).stdout)
    changes = {row["name"]: row for row in served.json("diff", target, target, *SLOW)["functions"]}
    assert changes["handle"]["base"]["total_seconds"] == changes["handle"]["new"]["total_seconds"] == seconds


@pytest.mark.x86_64
def test_every_export(served, rare_seconds, web):
    served.ctl("export", *SLOW, "--format", "pprof", "-o", "slow.pb.gz")
    costs = Pprof(served, "slow.pb.gz").column("cum")
    assert costs["rare_work"] / SECOND == rare_seconds and "tidy" not in costs

    served.ctl("export", *SLOW, "--format", "callgrind", "-o", "slow.out")
    costs = callgrind_costs(served, "slow.out", "--inclusive=yes")
    assert "rare_work" in costs and "tidy" not in costs

    served.ctl("save", *SLOW, "-o", "slow.gprof")
    assert served.stacks("slow.gprof") == served.stacks("slow.gprof", *SLOW) == served.stacks(*SLOW)

    for selection, has_tidy in (((), True), (SLOW, False)):
        served.ctl("snapshot", *selection, "-o", "gmon.out")
        for listing in (served.run("gprof", "-bp", "requests", "gmon.out"),
                        served.ctl("report", "-bp", *selection)):
            assert bool(re.search(r"tidy$", listing.stdout, re.M)) == has_tidy

    served.ctl("flame", *SLOW, "-o", "slow.html")
    browser = Chromium(served)
    try:
        for address in (f"file://{served.dir}/slow.html", f"http://{web.address}/#slower_than=25ms"):
            browser.go(address)
            assert total(browser) == shown(served.json("flat", *SLOW)["total_seconds"])
    finally:
        browser.close()


def bucket_of(ns):
    shift = max(ns.bit_length() - 6, 0)
    return 32 * shift + (ns >> shift)


def call_frames(program, ns, started):
    """One call of `handle` as an agent reports it, with a sample that took all of its time."""
    def amount(metric, count, number, *stack):
        addresses = [program.addresses["handle"], NUMBER | number, *map(program.addresses.get, stack)]
        return wire.frame(wire.AMOUNT, struct.pack("QIIIIII", ns, count & 0xffffffff, 1, 0, metric,
                                                   count >> 32, 0),
                          struct.pack(f"{len(addresses)}Q", *addresses))

    return (amount(LATENCY, 1, bucket_of(ns)) + amount(SLOWEST, int(started * 1000), 1, MAIN) +
            amount(CPU_IN_CALLS, 1, ns // 1000, "handle", MAIN))


def test_figures_survive_rollups_and_new_catalogs(rig):
    daemon = rig.start_daemon()
    program, dice = MadeUpProgram(rig, "handle"), random.Random(5)
    now = int(time.time()) // 60 * 60
    start = now - 8 * 3600
    made = [(end + 0.5, int(dice.lognormvariate(15, 1))) for end in range(start + 10, now - 60, 20)]
    with FakeAgent(rig, started=start) as agent:
        program.load(agent)
        for end, ns in made:
            agent.send(wire.thread(), call_frames(program, ns, end - 0.25), end=end)

    def slices():
        with closing(sqlite3.connect(rig.state_dir / "history.db")) as store:
            return store.execute("SELECT count(*) FROM slices").fetchone()[0]

    assert daemon.stop() == 0
    rig.start_daemon()
    eventually(lambda: slices() < len(made) / 2, "rollups")
    for first, last in [(start, now), *(sorted(dice.sample(range(start, now, 600), 2)) for _ in range(4))]:
        window = ("fake", "--from", f"@{first}", "--to", f"@{last}")
        inside = sorted((ns / SECOND, end) for end, ns in made if first < end <= last)
        durations, row = [seconds for seconds, _ in inside], rows(rig, *window)["handle"]
        assert (row["calls"], row["max_seconds"]) == (len(durations), durations[-1])
        assert row["total_seconds"] == pytest.approx(sum(durations), abs=1e-8)
        for percent in (50, 90, 99):
            exact = durations[math.ceil(len(durations) * percent / 100) - 1]
            assert row[f"p{percent}_seconds"] == pytest.approx(exact, rel=0.02)
        slowest = row["slowest"][0]
        assert (slowest["seconds"], slowest["stack"]) == (durations[-1], ["handle", MAIN])
        assert datetime.fromisoformat(slowest["started"]).timestamp() == inside[-1][1] - 0.25
        slow = rig.json("flat", *window, "--slower-than", "5ms")["total_seconds"]
        assert slow == pytest.approx(sum(seconds for seconds in durations if seconds >= 0.005))
