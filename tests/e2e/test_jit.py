"""Names for generated code, from perf's map files."""

import os
import re
import time
from pathlib import Path

import pytest

from harness import PROGRAMS, Service, about, eventually, wire


def line(slot, name, form="{:x} {:x} {}\n"):
    """Names a slot of tests/programs/jit/compiler.c."""
    return form.format(0x2a0000000 + 0x100 * slot, 0x100, name)


def append(path, *lines):
    with path.open("a") as file:
        file.writelines(lines)


def seconds(rig, *arguments):
    rows = rig.functions(*arguments).values()
    return {row["name"]: row["self_seconds"] for row in rows
            if row["module"] == "[jit]" or row["name"] == "[unknown]"}


def notes(rig, *arguments):
    return " ".join(rig.json("flat", *arguments)["notes"])


@pytest.fixture
def map_of():
    """The path of a pid's map, which is removed after the test."""
    paths = []

    def path_for(pid):
        paths.append(Path(f"/tmp/perf-{pid}.map"))
        return paths[-1]
    yield path_for
    for path in paths:
        path.unlink(missing_ok=True)


@pytest.fixture
def start(rig, map_of):
    def start_compiler(*run_options):
        program = rig.compile("jit/compiler.c")
        service = Service(rig.start_profiled(program, run_options=("--rate", 250, *run_options)))
        path = map_of(service.pid)
        path.unlink(missing_ok=True)
        return service, path
    return start_compiler


def test_a_reused_address_keeps_each_name_through_restarts_and_saving(rig, start):
    daemon = rig.start_daemon()
    service, path = start()
    append(path, line(0, "JS:*a or b <app>:1"))
    service.do("run 0 0.3")
    assert seconds(rig) == {"JS:*a or b <app>:1": about(0.3)}
    assert daemon.stop() == 0
    append(path, line(0, "second"))
    service.do("run 0 0.15")
    service.finish()
    path.unlink()

    rig.start_daemon()
    eventually(lambda: "second" in seconds(rig), "the spool to be read")
    rig.ctl("save", "-o", "saved.gprof")
    for target in ("compiler", "saved.gprof"):
        assert seconds(rig, target) == {"JS:*a or b <app>:1": about(0.3), "second": about(0.15)}
        assert rig.functions(target)["run_generated"]["total_seconds"] == about(0.45)
        assert "several functions share" not in notes(rig, target)
    assert {row["path"]: row["names"] for row in rig.json("symbols")["modules"]}["[jit]"] == "reported"


def test_each_runtimes_lines_are_read_and_bad_ones_passed_over(rig, start):
    service, path = start()
    append(path, "junk\n", "\0\0\n", "ffffffffffffffff ff wraps\n", "1" * 40 + " 1 too long\n",
           line(0, "long Busy.hotLoop(int)", "{:#018x} {:#018x} {}\n"),
           line(1, "void [app] Shop::Pay()[Optimized]", "{:016X} {:X} {}\r\n"),
           line(2, "é" * 50000), line(3, "\x1b[2Jpy::main:/app.py"),
           line(4, "half writ").rstrip("\n"))
    service.do(*(f"run {slot} 0.06" for slot in range(5)))
    named = {"long Busy.hotLoop(int)", "void [app] Shop::Pay()[Optimized]", "é" * 512,
             "\x1b[2Jpy::main:/app.py"}
    assert set(seconds(rig)) == named | {"[unknown]"}
    assert "not START SIZE NAME" in notes(rig)
    assert "\x1b" not in rig.ctl("flat").stdout
    append(path, "ten\n")
    assert set(seconds(rig)) == named | {"half written"}


def test_a_late_map_names_earlier_samples_and_may_be_rewritten(rig, start):
    service, path = start()
    service.do("run 0 0.2", "run 1 0.1")
    assert seconds(rig) == {"[unknown]": about(0.3)}
    assert "/tmp/perf-PID.map" in notes(rig)
    path.write_text(line(0, "first") + line(5, "idle" * 20))
    assert seconds(rig) == {"first": about(0.2), "[unknown]": about(0.1)}
    path.write_text(line(0, "other") + line(1, "later") + line(5, "idle" * 20))
    service.do("run 0 0.1")
    assert seconds(rig) == {"first": about(0.2), "later": about(0.1), "other": about(0.1)}
    assert "[unknown]" not in notes(rig)


def test_a_late_name_reaches_back_to_a_window_of_hours_before(rig):
    daemon = rig.start_daemon()
    module = wire.jit_module(2)
    reserved, named, then = 2 << 48 | 7, 2 << 48 | 8, time.time() - 30 * 3600
    with wire.FakeAgent(rig, started=then - 1) as agent:
        agent.send(wire.thread(), module, wire.amount(wire.CPU, 10**9, reserved), end=then)
        agent.send(wire.thread(), wire.sample(), end=then + 10 * 3600)
        agent.send(module, wire.name(named, "late"), wire.name(reserved, same_as=named))
    for _ in range(2):
        assert seconds(rig, "--from", "31h ago", "--to", "28h ago") == {"late": 1}
        assert daemon.stop() == 0
        daemon = rig.start_daemon()


def test_a_name_that_came_too_late_for_a_window_is_told_of(rig):
    rig.start_daemon()
    module, hour = wire.jit_module(2), 3600
    reserved, named, then = 2 << 48 | 7, 2 << 48 | 8, time.time() - 90 * hour
    with wire.FakeAgent(rig, started=then - 1) as agent:
        agent.send(wire.thread(), module, wire.amount(wire.CPU, 10**9, reserved), end=then)
        for number in range(1, 21):
            other = reserved + 100 * number
            agent.send(wire.thread(), wire.sample(), module, wire.name(other + 1, "other"),
                       wire.name(other, same_as=other + 1), end=then + 4 * number * hour)
        agent.send(module, wire.name(named, "late"), wire.name(reserved, same_as=named))
    window = ("--from", "91h ago", "--to", "88h ago")
    assert seconds(rig, *window) == {"[unknown]": 1} and "A later --to" in notes(rig, *window)
    assert seconds(rig)["late"] == 1 and "A later --to" not in notes(rig)


def test_a_blocked_thread_keeps_a_late_name_in_a_new_catalog(rig, start):
    daemon = rig.start_daemon()
    service, path = start("--wall")
    service.do("wait 3")

    def callers():
        return {stack[stack.index("wait_for_line") - 1] for stack in rig.stacks("--metric", "wall")
                if "wait_for_line" in stack}
    assert eventually(callers) == {"[unknown]"}
    append(path, line(3, "waiter"))
    assert callers() == {"waiter"}
    assert daemon.stop() == 0
    rig.start_daemon()
    eventually(lambda: rig.request(command="status")["agents"] == 1, "the agent to come back")
    rig.ctl("reset")
    assert eventually(callers) == {"waiter"}


@pytest.mark.root
def test_attaching_reads_what_the_map_had_already(rig, map_of):
    service = Service(rig.start(rig.compile("jit/compiler.c")))
    map_of(service.pid).write_text(line(0, "old") + line(0, "present"))
    rig.ctl("attach", service.pid)
    service.do("run 0 0.2")
    assert seconds(rig) == {"present": about(0.2)}


def test_a_forked_child_has_its_parents_names(rig, start):
    service, path = start()
    append(path, line(0, "inherited"))
    service.do("fork fork run 0 0.2")
    assert seconds(rig) == {"inherited": about(0.2)}


@pytest.mark.parametrize("command, inner", [("interpret", ("run_generated", "outer", "inner")),
                                            ("bounce", ("bounce", "outer", "count_down")),
                                            ("remap", ("obey", "run_generated", "count_down"))])
def test_stacks_are_whole_and_named_through_what_runtimes_do(rig, start, command, inner):
    service, path = start()
    append(path, line(0, "outer"), line(1, "inner"))
    service.do(f"{command} 0.3")
    whole = sum(count for stack, count in rig.stacks().items()
                if stack[0] == "_start" and stack[-3:] == inner)
    assert whole / 250 == about(0.3)


def make_link(path, real):
    path.symlink_to(real)


def make_fifo(path, real):
    os.mkfifo(path)


def make_stale(path, real):
    path.write_text(real.read_text())
    os.utime(path, (0, time.time() - 600))


def make_foreign(path, real):
    path.write_text(real.read_text())
    os.chown(path, 61700, 61700)


@pytest.mark.parametrize("make, reason", [
    (make_link, "no regular file"), (make_fifo, "no regular file"), (make_stale, "older than the process"),
    pytest.param(make_foreign, "belongs neither", marks=pytest.mark.root)])
def test_a_map_that_may_be_anothers_is_refused_with_a_note(rig, start, make, reason):
    service, path = start()
    append(rig.dir / "real", line(0, "planted"))
    make(path, rig.dir / "real")
    service.do("run 0 0.1")
    assert set(seconds(rig)) == {"[unknown]"}
    assert f"{path} is not read" in notes(rig) and reason in notes(rig)


def test_a_growing_map_is_read_once_and_takes_no_more_memory(rig, start):
    service, path = start()

    def figure(file, field):
        return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{service.pid}/{file}").read_text())[1])

    def grow(number):
        append(path, *(line(number * 150000 + i, f"function {i}") for i in range(100, 150100)),
               line(0, f"round {number}"))
        service.do("run 0 0.05")
        assert f"round {number}" in seconds(rig)
        return figure("status", "RssAnon")
    full = grow(0)
    assert max(grow(1), grow(2)) < full + 512
    assert figure("io", "rchar") < 1.2 * path.stat().st_size


def test_only_the_end_of_a_huge_map_is_read(rig, start):
    service, path = start()
    append(path, line(0, "skipped"))
    os.truncate(path, 1 << 34)
    append(path, "\n", line(1, "kept"))
    service.do("run 0 0.06", "run 1 0.06")
    eventually(lambda: set(seconds(rig)) == {"kept", "[unknown]"}, "the map's end")
    assert "only the last 128 MB" in notes(rig)


@pytest.mark.root
def test_the_map_is_the_one_inside_the_container(rig):
    rig.start_daemon()
    enter = f"cd /tmp; mount -t tmpfs none /tmp; echo '{line(0, 'boxed')}' >/tmp/perf-1.map; " \
            f"mkdir {rig.dir}; mount --no-canonicalize --bind {rig.dir.name} {rig.dir}; " \
            f"LD_PRELOAD=$AGENT exec {rig.compile('jit/compiler.c')}"
    service = Service(rig.start("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-ec", enter,
                                env={"AGENT": rig.install.agent}))
    service.do("run 0 0.2")
    assert seconds(rig) == {"boxed": about(0.2)}


def wait_for_work(rig, thread, seconds):
    """On the program's own thread, since a slow CPU spends longer in the compilers' threads."""
    eventually(lambda: rig.request(command="flat", thread=thread).get("total_seconds", 0) > seconds, "work")


def assert_whole_and_named(rig):
    stacks = {stack: count for stack, count in rig.stacks().items() if "[unsampled]" not in stack}

    def share(holds):
        return sum(count for stack, count in stacks.items() if holds(stack)) / sum(stacks.values())
    assert share(lambda stack: "[truncated]" in stack) < 0.02
    assert share(lambda stack: stack[-1] == "[unknown]") < 0.05
    assert share(lambda stack: "hotLoop" in "".join(stack)) > 0.1


def test_node(rig, map_of):
    rig.start_daemon()
    child = rig.start_profiled("node", "--perf-basic-prof", "--interpreted-frames-native-stack",
                               PROGRAMS / "jit/busy.js", 600, run_options=("--rate", 250))
    map_of(child.pid)
    wait_for_work(rig, "*", 1)
    assert_whole_and_named(rig)


def test_node_with_no_map_is_told_its_flag(rig):
    rig.profile("node", "-e", "let s = 0; for (let i = 0; i < 1e8; i++) s = (s * 31 + i) % 1000003")
    assert "--perf-basic-prof" in notes(rig)
    assert "--perf-basic-prof" in rig.ctl("doctor", "node").stdout


def test_java_is_named_afterwards_as_the_note_says(rig, map_of):
    rig.run("javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", PROGRAMS / "jit/Busy.java")
    rig.start_daemon()
    child = rig.start_profiled("java", "-XX:+PreserveFramePointer", "Busy", 600, run_options=("--rate", 250))
    map_of(child.pid)
    wait_for_work(rig, "java", 1)
    eventually(lambda: "Compiler.perfmap" in notes(rig), "the note")
    rig.ctl("pause")
    rig.run("jcmd", child.pid, "Compiler.perfmap")
    assert_whole_and_named(rig)
    child.stop()  # so that it removes its own files from /tmp
