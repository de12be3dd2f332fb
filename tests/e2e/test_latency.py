"""Timing calls: the figures, their history, what the slow calls did, and what is refused."""

import math
import re
import time
import urllib.request

import pytest

from harness import eventually, unused_port
from readers.chromium import Chromium


class Requests:
    """Drives tests/programs/timing/requests.c."""

    def __init__(self, rig, *run_options, flags=()):
        program = rig.dir / "requests"
        if not program.exists():
            rig.compile("timing/requests.c", "-foptimize-sibling-calls", *flags)
        self.child = rig.start_profiled(program, run_options=run_options)
        self.pid = self.child.pid
        assert self.child.read_line() == "ready"

    def do(self, command):
        self.child.write_line(command)
        return self.child.read_line()

    def serve(self, count):
        return sorted(map(float, self.do(f"serve {count}").split()))


def rows(rig, *arguments):
    return {row["name"]: row for row in rig.json("latency", *arguments)["functions"]}


def calls(rig, *arguments):
    return {name: row["calls"] for name, row in rows(rig, *arguments).items()}


def share(stacks, name):
    return sum(count for stack, count in stacks.items() if name in stack) / sum(stacks.values())


def assert_agrees(row, durations):
    """The program's own clock readings lie just outside ours, and a busy machine may come between."""
    assert row["calls"] == sum(bucket["calls"] for bucket in row["histogram"]) == len(durations)
    assert row["total_seconds"] == pytest.approx(sum(durations), rel=0.1)
    assert row["total_seconds"] <= sum(durations) * 1.001
    assert row["max_seconds"] == pytest.approx(durations[-1], rel=0.1)
    for percent in (50, 90, 99):
        rank = math.ceil(len(durations) * percent / 100) - 1
        assert 0.9 * durations[max(rank - 2, 0)] < row[f"p{percent}_seconds"] <= 1.021 * durations[rank]


def test_figures_are_the_programs_own_in_a_run_a_window_and_a_file(rig):
    daemon = rig.start_daemon()
    service = Requests(rig)
    service.serve(2)
    assert "handle" in rig.ctl("time", "on", "--functions", "handle").stdout
    began = time.time()
    first = service.serve(20)
    row = rows(rig)["handle"]
    assert_agrees(row, first)
    slowest = row["slowest"][0]
    assert (slowest["seconds"], slowest["tid"]) == (row["max_seconds"], service.pid)
    assert slowest["stack"][0] == "handle" and "main" in slowest["stack"]
    assert time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(began)) <= slowest["started"][:19]
    text = rig.ctl("latency").stdout
    assert re.search(r"ms to .*ms +\d+ #+\n", text) and "handle < " in text

    daemon.kill()
    daemon.wait()
    rig.start_daemon()
    rig.ctl("reset")
    second = service.serve(10)
    rig.ctl("time", "off")
    service.serve(2)
    assert_agrees(rows(rig)["handle"], second)
    rig.ctl("save", "--last", "1h", "-o", "all.gprof")
    assert_agrees(rows(rig, "all.gprof")["handle"], sorted(first + second))
    assert rows(rig, "all.gprof")["handle"]["slowest"] == rows(rig, "--last", "1h")["handle"]["slowest"]

    rig.ctl("save", "-o", "second.gprof")
    change, = rig.json("diff", "all.gprof", "second.gprof")["latency"]
    assert (change["name"], change["base"]["calls"], change["new"]["calls"]) == ("handle", 30, 10)
    assert "Timed calls" in rig.ctl("diff", "all.gprof", "second.gprof").stdout
    rig.ctl("merge", "all.gprof", "second.gprof", "-o", "merged.gprof")
    assert calls(rig, "merged.gprof") == {"handle": 40}


def test_slow_calls_explain_themselves(rig):
    service = Requests(rig, "--wall", "--rate", "250", "--time", "handle", "--time", "usual_work")
    service.serve(120)
    everything = rig.stacks()
    assert all("main" in stack for stack in everything if "handle" in stack)
    rig.ctl("save", "-o", "run.gprof")
    for target in ([], ["run.gprof"]):
        slow = rig.stacks(*target, "--slower-than", "25ms")
        assert share(slow, "rare_work") > 0.9 and share(slow, "handle") == 1
        rare = sum(count for stack, count in everything.items() if "rare_work" in stack)
        kept = sum(count for stack, count in slow.items() if "rare_work" in stack)
        assert kept == pytest.approx(rare, abs=2)
        assert share(rig.stacks(*target, "--slower-than", "25ms", "--metric", "wall"), "slow_disk") > 0.3
        assert share(rig.stacks(*target, "--inside", "usual_work"), "usual_work") > 0.9
        assert share(rig.stacks(*target, "--faster-than", "25ms", "--inside", "handle"), "rare_work") == 0
        total = rig.json("flat", *target, "--slower-than", "25ms")["total_seconds"]
        points = rig.json("timeline", *target, "--slower-than", "25ms")["points"]
        assert sum(point["seconds"] for point in points) == pytest.approx(total)
    assert "No timed call took that long" in rig.ctl("flat", "--slower-than", "1h").stdout


def test_threads_labels_and_children_are_counted_exactly(rig):
    service = Requests(rig, "--time", "quick")
    for command in ("quick 1000", "quick 300 /search", "workers 20 50", "child 7", "quick 20 /cart"):
        service.do(command)
    assert calls(rig) == {"quick": 2327}
    assert calls(rig, "--label", "route=/search") == {"quick": 300}
    assert calls(rig, "--thread", "worker") == {"quick": 1000}
    assert rows(rig, "--label", "route=/cart")["quick"]["slowest"][0]["labels"]["route"] == "/cart"

    service.do("ids 5000")
    answer = rig.json("latency")
    assert answer["functions"][0]["calls"] == 7327 and "too many sets of labels" in str(answer["notes"])
    service.do("quick 5 /search")
    assert calls(rig, "--label", "route=/search") == {"quick": 305}


def test_a_hang_is_shown_with_its_age_until_it_ends(rig):
    service = Requests(rig, "--time", "stuck")
    began = time.monotonic()
    service.do("hang")
    eventually(lambda: any(row["running"] and row["running"][0]["seconds"] > 0.2
                           for row in rows(rig).values()))
    call, = rows(rig)["stuck"]["running"]
    assert call["seconds"] < time.monotonic() - began and "hang" in call["stack"]
    assert "Still running" in rig.ctl("latency").stdout
    service.do("wake")
    row = rows(rig)["stuck"]
    assert row["running"] == [] and row["calls"] == 1 and row["max_seconds"] > call["seconds"]


@pytest.mark.parametrize("command", [("time", "off"), ("detach",)])
def test_a_call_outlives_its_timing(rig, command):
    service = Requests(rig, "--time", "stuck")
    service.do("hang")
    eventually(lambda: rows(rig))
    rig.ctl(*command)
    row = rows(rig)["stuck"]
    assert (row["calls"], row["interrupted_calls"], row["running"]) == (0, 1, [])
    service.do("wake")
    service.child.finish()


def test_switching_under_load_with_counting_on(rig):
    service = Requests(rig, "--time", "quick")
    service.do("spin")
    made = int(service.do("rest"))
    assert calls(rig) == {"quick": made}
    service.do("spin")
    for round_number in range(10):
        assert "error" not in rig.request(command="time", on=round_number % 2 == 1, functions="quick")
    assert 0 < calls(rig)["quick"] - made <= int(service.do("rest"))


@pytest.mark.parametrize("flags, run_options",
                         [([], ["--count"]), (["-pg"], []),
                          (["-fpatchable-function-entry=18,16"], ["--count"])])
def test_counts_keep_their_callers(rig, flags, run_options):
    service = Requests(rig, "--time", "usual_work", *run_options, flags=flags)
    service.serve(3)
    assert calls(rig) == {"usual_work": 3}
    arcs = rig.json("graph")["arcs"]
    assert [(arc["caller"], arc["calls"]) for arc in arcs if arc["callee"] == "usual_work"] == [("handle", 3)]


def test_time_on_adds_and_a_stretch_takes_nothing_away(rig):
    service = Requests(rig)
    rig.ctl("time", "on", "--functions", "handle")
    answer = rig.json("time", "on", "--functions", "usleep", "--functions", "*_work")
    assert {row["name"] for row in answer["functions"]} == {"handle", "usleep", "usual_work", "rare_work"}
    rig.ctl("time", "off", "--functions", "rare_work")
    service.do("spin")
    assert calls(rig, "--for", "200ms", "--functions", "quick")["quick"] > 0
    service.do("rest")
    rig.ctl("reset")
    service.do("quick 10")
    service.serve(10)
    assert calls(rig) == {"handle": 10, "usleep": 1, "usual_work": 8}


def test_what_cannot_be_timed_is_named_with_the_reason(rig):
    Requests(rig)
    for glob, words in [("setjmp", "returns twice"), ("vfork", "returns twice"),
                        ("dlopen", "looks at its caller"), ("dlsym", "looks at its caller"),
                        ("load_plugin", "jumping to dlopen"), ("strlen", "several versions"),
                        ("handel", "Near names: handle"), ("disk", "slow_disk"),
                        ("always_inlined", "was inlined")]:
        assert words in rig.ctl("time", "on", "--functions", glob, status=1).stderr, glob
    assert "over 1000 functions" in rig.ctl("time", "on", "--module", "libc.so*", status=1).stderr
    assert "no module matches" in rig.ctl("time", "on", "--module", "libnone*", status=1).stderr
    answer = rig.json("time", "on", "--functions", "hand*", "--module", "requests", "--functions", "load_*")
    assert [row["name"] for row in answer["functions"]] == ["handle"]
    assert [row["name"] for row in answer["refused"]] == ["load_plugin"]


def test_prometheus_gets_histograms(rig):
    port = unused_port()
    rig.start_daemon("--http", f"127.0.0.1:{port}")
    durations = Requests(rig, "--time", "handle").serve(10)
    total = rows(rig)["handle"]["total_seconds"]
    text = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
    rig.run("promtool", "check", "metrics", input=text)
    found = re.findall(r'gprofd_call_duration_seconds_(\w+){name="requests",function="handle",'
                       r'module="requests"(?:,le="(.*)")?} (.*)', text)
    values = {(kind, limit): float(value) for kind, limit, value in found}
    assert values["count", ""] == values["bucket", "+Inf"] == 10
    assert values["sum", ""] == pytest.approx(total)
    assert values["bucket", "0.0001"] == 0
    assert sum(took < 0.024 for took in durations) <= values["bucket", "0.025"] <= 8


def test_attaching_times_a_process_that_was_started_plainly(rig):
    child = rig.start(rig.compile("timing/requests.c"))
    assert child.read_line() == "ready"
    rig.ctl("attach", "--time", "handle", child.pid)
    child.write_line("serve 20")
    child.read_line()
    assert calls(rig) == {"handle": 20}


def test_dragging_over_the_heat_map_shows_those_calls(rig):
    port = unused_port()
    rig.start_daemon("--http", f"127.0.0.1:{port}")
    service = Requests(rig, "--rate", "250", "--time", "handle")
    service.serve(40)
    service.do("quick 100000000")
    service.child.finish()
    cells = rig.request(command="latency", points=50)["functions"][0]["heat_map"]
    assert sum(cell["calls"] for cell in cells) == 40

    browser = Chromium(rig)
    try:
        browser.go(f"http://127.0.0.1:{port}/")
        eventually(lambda: "40 calls" in browser.text("#heat-map-key"))
        assert "quick" in browser.texts("#table-body .name")
        area = browser.rectangle("#heat-map")
        browser.drag((area["x"] + 1, area["y"] + 1), (area["x"] + area["width"] - 1, area["y"] + 45))
        eventually(lambda: "quick" not in browser.texts("#table-body .name"))
        assert "rare_work" in browser.texts("#table-body .name")
        assert re.search(r"--slower-than \d+ms --inside handle", browser.evaluate(
            "document.getElementById('command-text').textContent"))
        browser.click("#clear-calls")
        eventually(lambda: "quick" in browser.texts("#table-body .name"))
        assert browser.problems == []
    finally:
        browser.close()


def test_a_library_is_timed_when_it_is_loaded_and_loaded_again(rig):
    plugin = rig.compile("timing/plugin.c", "-shared", "-fPIC", name="plugin.so")
    service = Requests(rig, "--time", "plugin_work")
    assert "no function matches 'plugin_work'" in str(rig.json("latency")["notes"])
    for _ in range(2):
        service.do(f"load {plugin}")
        before = calls(rig).get("plugin_work", 0)
        eventually(lambda: service.do("use 100") == "" and calls(rig).get("plugin_work", 0) > before,
                   timeout=15)
        service.do("unload")
    assert "no function matches" not in str(rig.json("latency")["notes"])
