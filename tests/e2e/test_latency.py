"""Timing calls: the figures, their history, what the slow calls did, and what is refused."""

import math
import re
import time

import pytest

from harness import eventually
from readers.web import Web
from readers.latency import Requests, calls, rows

pytestmark = pytest.mark.x86_64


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


def test_threads_labels_and_children_are_counted_exactly(rig):
    service = Requests(rig, "--time", "quick")
    for command in ("quick 1000", "quick 300 /search", "workers 20 50", "child 7", "quick 20 /cart"):
        service.do(command)
    assert calls(rig) == {"quick": 2327}
    assert calls(rig, "--label", "route=/search") == {"quick": 300}
    assert calls(rig, "--thread", "worker") == {"quick": 1000}
    assert rows(rig, "--label", "route=/cart")["quick"]["slowest"][0]["labels"]["route"] == "/cart"

    service.do("ids 5000 1")
    answer = rig.json("latency")
    assert answer["functions"][0]["calls"] == 7327 and "too many sets of labels" in str(answer["notes"])
    service.do("quick 5 /search")
    assert calls(rig, "--label", "route=/search") == {"quick": 305}


def test_repeated_calls_stay_exact_as_labels_and_tables_change(rig):
    service = Requests(rig, "--time", "quick")
    for done in range(1, 4):
        service.do("ids 400 500")
        assert calls(rig) == {"quick": done * 200_000}
    for label in ("id=0", "id=255", "id=256"):
        assert calls(rig, "--label", label)["quick"] in (500, 1000, 1500)


def test_a_window_has_its_own_slowest_calls_though_earlier_ones_were_slower(rig):
    service = Requests(rig, "--time", "quick")
    service.do("quick 1000000")
    rig.ctl("reset")
    service.do("quick 20")
    row = rows(rig)["quick"]
    assert row["calls"] == 20 and row["slowest"]
    assert row["max_seconds"] >= row["total_seconds"] / 20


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
    eventually(lambda: calls(rig)["quick"] > made)
    assert calls(rig)["quick"] - made <= int(service.do("rest"))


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


def test_advice_on_inlined_functions_parses_a_module_once(rig):
    def faults_of_helpers():
        with open(f"/proc/{rig.daemon_pid()}/stat") as stat:
            return int(stat.read().rpartition(")")[2].split()[8])

    Requests(rig)
    after = []
    for _ in range(2):
        assert "was inlined" in rig.ctl("time", "on", "--functions", "always_inlined", status=1).stderr
        after.append(faults_of_helpers())
    assert after[0] == after[1] > 0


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


def with_altered_agent(rig, old, new):
    """The service, under a copy of the agent in which some bytes stand in for another machine."""
    agent = rig.install.agent.read_bytes()
    assert old in agent
    (rig.dir / "libgprof-agent.so").write_bytes(agent.replace(old, new.ljust(len(old), b"\0")))
    rig.start_daemon()
    child = rig.start(rig.compile("timing/requests.c"), env={"LD_PRELOAD": rig.dir / "libgprof-agent.so"})
    eventually(lambda: rig.request(command="status")["agents"] == 1)
    return Requests(rig, child=child)


def test_a_process_with_a_shadow_stack_is_refused(rig):
    rdsspq_rax, mov_1_eax = b"\xf3\x48\x0f\x1e\xc8", b"\xb8\x01"
    service = with_altered_agent(rig, rdsspq_rax, mov_1_eax)
    refusal = rig.ctl("time", "on", "--functions", "handle", status=1).stderr
    assert "handle cannot be timed, since the process has a hardware shadow stack" in refusal
    service.serve(1)
    assert calls(rig) == {}


def test_a_counter_that_the_kernel_has_withdrawn_is_not_read(rig):
    (rig.dir / "clocks").write_text("hpet acpi_pm \n")
    sources = b"/sys/devices/system/clocksource/clocksource0/available_clocksource"
    service = with_altered_agent(rig, sources, b"clocks")
    rig.ctl("time", "on", "--functions", "handle", "--functions", "quick")
    service.do("without_counter 1000")
    durations = service.serve(10)
    assert calls(rig)["quick"] == 1000
    assert_agrees(rows(rig)["handle"], durations)


def test_a_child_is_timed_in_a_library_that_it_inherited(rig):
    service = Requests(rig)
    child = int(service.do("fork"))
    eventually(lambda: "error" not in rig.request(command="threads", target=str(child)))
    rig.ctl("time", "on", child, "--functions", "usleep")
    service.serve(4)
    assert calls(rig, child) == {"usleep": 1}
    assert "slow_disk" in rows(rig, child)["usleep"]["slowest"][0]["stack"]


def test_prometheus_gets_histograms(rig):
    web = Web(rig)
    durations = Requests(rig, "--time", "handle").serve(10)
    total = rows(rig)["handle"]["total_seconds"]
    text = web.get("/metrics").decode()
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


def test_dragging_over_the_heat_map_shows_those_calls(browser, rig):
    web = Web(rig)
    service = Requests(rig, "--rate", "250", "--time", "handle")
    service.serve(40)
    service.do("tidy")
    service.child.finish()
    cells = rig.request(command="latency", points=50)["functions"][0]["heat_map"]
    assert sum(cell["calls"] for cell in cells) == 40

    browser.go(f"http://{web.address}/")
    eventually(lambda: "40 calls" in browser.text("#heat-map-key"))
    assert "tidy" in browser.texts("#table-body .name")
    area = browser.rectangle("#heat-map")
    # The scale is logarithmic, so this is well below rare_work however slow the slowest call is.
    corner = (area["x"] + area["width"] - 1, area["y"] + area["height"] * 0.55)
    browser.drag((area["x"] + 1, area["y"] + 1), corner)
    eventually(lambda: "tidy" not in browser.texts("#table-body .name"))
    assert "rare_work" in browser.texts("#table-body .name")
    assert re.search(r"--slower-than [\d.]+[mu]s --inside handle", browser.evaluate(
        "document.getElementById('command-text').textContent"))
    browser.click("#clear-calls")
    eventually(lambda: "tidy" in browser.texts("#table-body .name"))


def test_a_library_is_timed_when_it_is_loaded_and_loaded_again(rig):
    plugin = rig.compile("timing/plugin.c", "-shared", "-fPIC", name="plugin.so")
    service = Requests(rig, "--time", "plugin_work")
    assert "no function matches 'plugin_work'" in str(rig.json("latency")["notes"])
    for made in (100, 200):
        service.do(f"load {plugin}")
        service.do("use 100")
        answer = rig.json("latency")
        assert calls(rig) == {"plugin_work": made} or "slow to answer" in str(answer["notes"])
        service.do("unload")
    assert "no function matches" not in str(rig.json("latency")["notes"])


def test_a_library_that_does_not_announce_itself_gets_a_note(rig):
    plugin = rig.compile("timing/plugin.c", "-shared", "-fPIC", "-nostartfiles", name="plugin.so")
    service = Requests(rig, "--time", "plugin_work")
    service.do(f"load {plugin}")
    eventually(lambda: service.do("use 100") == "" and calls(rig))
    assert "first calls may be missing" in str(rig.json("latency")["notes"])
