"""Numbers stay true while a run is steered: across execs, and with several people counting."""

import json
import re
import shlex
import time

import pytest

from harness import Service, about, eventually, suspended, wire
from harness.wire import FakeAgent

PATCHABLE = "-fpatchable-function-entry=18,16"


@pytest.mark.parametrize("way", ["execveat", "syscall-execve", "syscall-execveat"])
def test_time_before_an_exec_counts_once(rig, way):
    rig.profile(rig.compile("agent/launcher.c"), "exec", way)
    report = rig.json("flat")
    assert report["total_seconds"] == about(0.5)
    assert "could not see" not in " ".join(report["notes"])


@pytest.mark.parametrize("where", ["exec", "fork"])
def test_an_unseen_exec_repeats_nothing_and_is_noted(rig, where):
    rig.profile(rig.compile("agent/launcher.c"), where, "assembly")
    report = rig.json("flat")
    assert report["total_seconds"] < 0.55
    assert "could not see" in " ".join(report["notes"])


def start_launcher(rig, *run_options):
    """Each line makes it start five programs, which each call ping ten times and pong once."""
    brief = rig.compile("agent/launcher.c", PATCHABLE, name="brief")
    return Service(rig.start_profiled(rig.compile("agent/launcher.c"), brief, run_options=run_options))


def test_new_programs_start_as_the_run_now_is(rig):
    launcher = start_launcher(rig, "--count", "--paused")
    for command, expected in [("status", (0, 0)), ("resume", (50, 5)), ("pause", (0, 0)), ("resume", (50, 5)),
                              ("count off", (0, 0)), ("count on --functions pong", (0, 5)),
                              ("count on", (50, 5))]:
        rig.ctl(*command.split())
        rig.ctl("reset")
        launcher.do("")
        assert (rig.calls("ping") or 0, rig.calls("pong") or 0) == expected, command
    assert rig.functions()["ping"]["counted_share"] == 1


def test_new_programs_take_the_rate_and_use_no_time_while_paused(rig):
    launcher = start_launcher(rig)
    rig.ctl("set", "--rate", "7")
    rig.ctl("reset")
    launcher.do("")
    assert rig.json("flat")["rate"] == 7
    rig.ctl("pause")
    rig.ctl("reset")
    launcher.do("")
    report = rig.json("flat")
    assert report["user_seconds"] + report["system_seconds"] + report["total_seconds"] == 0


def test_later_programs_do_not_wait_for_a_stopped_daemon(rig):
    daemon = rig.start_daemon()
    launcher = start_launcher(rig, "--count")
    with suspended(daemon.pid):
        launcher.do("")
        began = time.monotonic()
        launcher.do(*[""] * 4)
        assert time.monotonic() - began < 20 * 0.4 / 2  # half of what waiting for greetings would take
    assert rig.calls("ping") == 250
    assert "slow to answer" in " ".join(rig.json("flat")["notes"])


def test_a_forked_worker_follows_a_change_of_functions(rig):
    (rig.dir / "worker.c").write_text(
        '#define main serve\n#include "service.c"\n#undef main\n'
        "int main(void) { gprof_agent_flush(); return fork() ? wait(0) < 0 : serve(); }\n")
    service = Service(rig.start_profiled(rig.compile("worker.c", PATCHABLE)))
    eventually(lambda: rig.request(command="status")["agents"] == 2, "the worker to connect")
    for function in ("ping", "pong"):
        rig.ctl("count", "on", "--functions", function)
        service.do("ping 5", "pong 7", "fork ping 10", "fork pong 20")
    assert (rig.calls("ping"), rig.calls("pong")) == (15, 27)


def is_counted(rig, service, function):
    before = rig.calls(function) or 0
    service.do(f"{function} 1")
    return (rig.calls(function) or 0) > before


def test_each_stretch_keeps_its_own_functions(rig):
    service = rig.start_service(flags=[PATCHABLE])
    with rig.connect() as first:
        first.sendall(b'{"command": "flat", "for": "1h", "count": true, "functions": "ping"}\n')
        eventually(lambda: is_counted(rig, service, "ping"))
        rig.ctl("reset")
        second = rig.functions("--for", "100ms", "--count", "--functions", "pong")
        assert "grind" not in second
        service.do("ping 100", "pong 100")
        for command in ("count on --functions grind", "count off"):
            rig.ctl(*command.split())
            service.do("ping 100")
        assert "matches 'absent'" in rig.ctl("flat", "--for", "1s", "--count", "--functions", "absent",
                                             status=1).stderr
        service.do("ping 100")
        ping = rig.functions()["ping"]
        assert (ping["calls"], ping["counted_share"], rig.calls("pong")) == (400, 1, 0)
    eventually(lambda: not is_counted(rig, service, "ping"))


def test_a_stretch_adds_to_what_is_counted_and_a_mistake_takes_nothing(rig):
    service = rig.start_service(flags=[PATCHABLE])
    rig.ctl("count", "on", "--functions", "ping")
    with rig.connect() as peer:
        peer.sendall(b'{"command": "flat", "for": "1h", "count": true, "functions": "pong"}\n')
        eventually(lambda: is_counted(rig, service, "pong"))
    eventually(lambda: not is_counted(rig, service, "pong"))
    rig.ctl("count", "on", "--functions", "absent", status=1)
    assert is_counted(rig, service, "ping")


def test_a_function_counted_for_part_of_the_time_says_so(rig):
    daemon = rig.start_daemon()
    service = rig.start_service("--count", flags=[PATCHABLE])
    service.do("grind 0.1", "crunch 0.1")
    rig.ctl("count", "on", "--functions", "grind")
    service.do("grind 0.1", "crunch 0.1")
    service.finish()
    rig.ctl("save", "-o", "kept.gprof")
    rig.ctl("shutdown")
    daemon.wait()
    for target in ("service", "kept.gprof"):
        rows = rig.functions(target)
        assert (rows["grind"]["calls"], rows["grind"]["counted_share"]) == (2, 1)
        assert rows["crunch"]["calls"] == 1 and 0 < rows["crunch"]["counted_share"] < 0.99
        text = rig.ctl("flat", target).stdout
        assert re.search(r" 2 +[\d.]+ms +[\d.]+ms +service +grind$", text, re.M), text
        assert re.search(r" 1 +[\d.]+% +service +crunch$", text, re.M), text
        lines = rig.ctl("report", "-b", "-p", target).stdout.splitlines()
        widths = {line.split()[-1]: len(line.split()) for line in lines if line}
        assert (widths["grind"], widths["crunch"]) == (7, 5)


def test_a_paused_run_shows_as_paused(rig):
    service = rig.start_service("--paused")

    def signs():
        return [rig.json("flat")["paused"], "is paused" in rig.ctl("flat").stdout,
                rig.json("list")["runs"][0]["paused"], " paused " in rig.ctl("list").stdout,
                rig.json("status")["paused_runs"] == 1, "Paused:" in rig.ctl("status").stdout]

    assert all(signs())
    rig.ctl("resume")
    assert not any(signs())
    service.do("pause")
    assert all(signs())


def test_a_window_across_merged_slices_names_one_that_holds_it(rig):
    rig.start_daemon()
    start = time.time() // 60 * 60 - 7200
    with FakeAgent(rig, started=start - 60) as agent:
        agent.send(wire.sample(count=3), end=start, length=60)
        agent.send(wire.sample(count=298), end=start + 59.5, length=59.5)
    asked = rig.json("flat", "fake", "--from", f"@{start - 5:.0f}", "--to", f"@{start + 15:.0f}")
    assert asked["total_seconds"] == pytest.approx(0.03)
    (note,) = [note for note in asked["notes"] if "not the stretch asked for" in note]
    offered = rig.ctl("flat", "fake", "--json", *shlex.split(note[note.index("--from"):-1])).stdout
    assert json.loads(offered)["total_seconds"] == pytest.approx(3.01)
    assert "not the stretch" not in offered


@pytest.mark.parametrize("binding, is_noted", [("0", False), ("RTLD_DEEPBIND", True)])
def test_a_pg_library_that_cannot_be_counted_is_noted(rig, binding, is_noted):
    (rig.dir / "plugin.c").write_text('#include "burn.h"\nvoid job(void) { burn(0.1); }\n')
    (rig.dir / "host.c").write_text(
        '#include <dlfcn.h>\nint main(void) { void *plugin = dlopen("./plugin.so", RTLD_NOW | %s);'
        '((void (*)(void))dlsym(plugin, "job"))(); }\n' % binding)
    rig.compile("plugin.c", "-pg", "-shared", "-fPIC", name="plugin.so")
    rig.profile(rig.compile("host.c"))
    assert ("RTLD_DEEPBIND" in " ".join(rig.json("flat")["notes"])) == is_noted
    assert rig.calls("job") == (None if is_noted else 1)
