"""The questions that follow a first profile, asked of a run and of its saved file."""

import math
import re
import time
from pathlib import Path

import pytest

from harness import Service, about, process_cpu_seconds


@pytest.fixture(scope="module")
def asked(module_rig):
    service = module_rig.start_service("--label", "host=a")
    service.do("grind 0.5", "ping 700", "pong 900", "flush")
    # One whole second of the clock stays empty, after the agent's next tick.
    time.sleep(math.ceil(time.time() + 0.3) + 1 - time.time())
    service.do("label route /b", "thread worker crunch 0.1", "crunch 0.3")
    service.finish()
    module_rig.ctl("save", "-o", "a.gprof")
    return module_rig


@pytest.fixture(params=["service", "a.gprof"])
def target(request):
    return request.param


def names(answer):
    return [row["name"] for row in answer["functions"]]


def test_sorting_and_modules(asked, target):
    assert names(asked.json("flat", target, "--sort", "calls"))[:2] == ["pong", "ping"]
    assert names(asked.json("flat", target, "--sort", "total"))[0] == "obey"
    answer = asked.json("flat", target, "--by", "module")
    modules = {row["name"]: row for row in answer["functions"]}
    assert modules["service"]["self_seconds"] == about(0.9)
    assert modules["libc.so.6"]["total_seconds"] == about(0.9) and modules["libc.so.6"]["calls"] is None
    assert sum(row["self_seconds"] for row in modules.values()) == pytest.approx(answer["total_seconds"])


def test_one_functions_callers(asked, target):
    answer = asked.json("graph", target, "--function", "p?ng")
    arcs = [arc for arc in answer["arcs"] if arc["callee"] != "[profiler]"]  # A sample may be in the hook.
    assert {(arc["caller"], arc["callee"], arc["calls"]) for arc in arcs} == {
        ("repeat", "ping", 700), ("repeat", "pong", 900)}
    assert {names(answer)[i] for i in answer["matches"]} == {"ping", "pong"}
    assert not re.search(r"\d  repeat$", asked.ctl("graph", target, "--function", "ping").stdout, re.M)
    for tree in ([], ["--tree"]):
        assert "'*pang*'" in asked.ctl("graph", target, "--function", "pang", *tree, status=1).stderr

    tree = asked.json("graph", target, "--tree", "--invert", "--focus", "crunch")["tree"]
    assert [(row["name"], row["parent"]) for row in tree[:2]] == [("crunch", None), ("obey", 0)]
    assert {row["name"]: row["total_seconds"] for row in tree if row["parent"] == 1} == {
        "main": about(0.3), "thread_main": about(0.1)}


@pytest.mark.parametrize("selection", [
    [], ["--focus", "grind"], ["--thread", "worker"], ["--label", "route=/b"]])
def test_each_point_is_what_flat_gives_for_its_times(asked, target, selection):
    points = asked.json("timeline", target, *selection)["points"]
    assert [point["from"] for point in points[1:]] == [point["to"] for point in points[:-1]]
    assert 0 in [point["seconds"] for point in points] and any(point["seconds"] for point in points)
    for point in points:
        flat = asked.json("flat", "service", *selection, "--from", point["from"], "--to", point["to"])
        assert point["seconds"] == pytest.approx(flat["total_seconds"])


def test_the_charts_times_can_be_typed_back(asked):
    chart = asked.ctl("timeline", "--focus", "grind", env={"LC_ALL": "C"}).stdout
    longest_row = r"^(\S.*:\d\d)  (\S.*:\d\d) +(?:[\d.]+ \w?B +)?([\d.]+)  #{60}"
    start, end, seconds = re.search(longest_row, chart, re.M).groups()
    assert asked.functions("--from", start, "--to", end)["grind"]["total_seconds"] == about(float(seconds))


def test_merging_builds_and_gating_on_time(asked, rig):
    service = rig.start_service("--label", "host=b", flags=("-pg", "-O0"))
    service.do("grind 1.2", "ping 700", "pong 900", "thread worker crunch 0.1", "crunch 0.3")
    rig.ctl("save", "-o", "b.gprof")
    first = asked.dir / "a.gprof"
    assert rig.json("merge", first, "b.gprof", "-o", "both.gprof")["total_seconds"] == about(2.5)
    assert rig.calls("ping", "both.gprof") == 1400
    assert [rig.functions("both.gprof", *label)["grind"]["self_seconds"]
            for label in ([], ["--label", "host=a"])] == [about(1.7), about(0.5)]
    assert "gprofctl save orders" in rig.ctl("merge", first, "orders", "-o", "x.gprof", status=1).stderr
    assert not (rig.dir / "x.gprof").exists()

    failed = rig.ctl("diff", first, "b.gprof", "--fail-time-above", 20, status=3).stderr
    assert "grind grew by" in failed and "the total grew by" in failed and "crunch" not in failed
    for passing in (["200"], ["20", "--functions", "crunch"]):
        assert rig.ctl("diff", first, "service", "--fail-time-above", *passing).stderr == ""
    assert "--fail-time-above" in rig.ctl("diff", first, "b.gprof", "--fail-above", 5).stderr
    unrecorded = rig.ctl("diff", first, first, "--metric", "wall", "--fail-time-above", 5, status=1)
    assert "has none" in unrecorded.stderr


def test_the_gate_refuses_partial_counts(rig):
    flags = rig.run("pkg-config", "--variable=count_cflags", "gprof-agent").stdout.split()
    service = rig.start_service(flags=flags)
    service.do("grind 0.2")
    rig.ctl("count", "on")
    service.do("ping 500")
    service.finish()
    gate = ["diff", "service", "service", "--fail-above", 5]
    assert "counted for only" in rig.ctl(*gate, status=1).stderr
    rig.ctl(*gate, "--per-second")


def test_the_gates_refuse_history_with_a_loss(rig):
    daemon = rig.start_daemon()
    service = rig.start_service()
    service.do("ping 500", "grind 0.05", "flush")
    daemon.kill()
    daemon.wait()
    rig.start_daemon()
    service.do("ping 500", "grind 0.05")
    service.finish()
    for gate in ("--fail-above", "--fail-time-above"):
        assert "gprofd was killed" in rig.ctl("diff", "service", "service", gate, 5, status=1).stderr


def test_a_note_on_symbols_only_where_they_are_missed(rig):
    service = rig.start_service(flags=("-s",))
    service.do("grind 0.1")
    rig.ctl("save", "--ignore", "*", "-o", "none.gprof")
    rig.ctl("save", "-o", "all.gprof")
    for arguments, is_noted in ([], True), (["all.gprof"], True), (["all.gprof", "--ignore", "*"], False), \
            (["none.gprof"], False):
        assert ("service lacks symbols" in rig.ctl("flat", *arguments).stdout) == is_noted
    for nameless in ["threads"], ["timeline"], ["flat", "--by", "module"]:
        assert "lacks symbols" not in rig.ctl(*nameless).stdout


def test_an_empty_window_does_not_deny_wall_time(rig):
    rig.start_service("--wall", "--paused")
    assert "--wall" not in rig.ctl("flat", "--metric", "wall", "--last", "1s").stdout
    rig.ctl("set", "--wall", "off")
    assert "--wall" in rig.ctl("flat", "--metric", "wall", "--for", "10ms").stdout


def test_the_hooks_time_is_not_said_to_lie_outside(rig):
    service = rig.start_service()
    while process_cpu_seconds(service.pid) < 0.4:
        service.do("ping 10000000")
    said = rig.ctl("snapshot").stderr
    assert "the profiler's own" in said and not re.search(r"\(\d\d%\) lay outside", said)


def test_a_program_keeps_the_name_that_it_was_started_by(rig):
    program = rig.compile("service.c")
    link = rig.dir / "server"
    link.symlink_to(program)
    loader = re.search(r"/\S*/ld-linux\S*", Path("/proc/self/maps").read_text())[0]
    for command, shown in ([link], link), ([loader, "--library-path", "/none", program], program):
        assert f"gprofctl run -- {shown}\n" in rig.ctl("doctor", Service(rig.start(*command)).pid).stdout
    rig.profile(loader, "--library-path", "/none", program)
    rig.run(loader, link, env={"LD_PRELOAD": rig.install.agent})
    assert [run["name"] for run in rig.json("list")["runs"]] == ["server", "service"]
