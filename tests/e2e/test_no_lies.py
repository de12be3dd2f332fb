"""Time, calls and names are right for programs that have misled other profilers."""

import os
import re
import time

import pytest

from harness import PROGRAMS, about, eventually

WORK_SECONDS = 0.2
CLOCK_MONOTONIC_COARSE = 6


def plugin(rig, name, *flags):
    names = [f"-DSTEP={name}_step", f"-DHIDDEN={name}_hidden"]
    return rig.compile("hazards/plugin.c", "-shared", "-fPIC", *names, *flags, name=f"lib{name}.so")


def test_daemonized_child_is_sampled_and_counts_from_zero(rig):
    # The pipe of its output closes only when the daemonized process has ended.
    rig.profile(rig.compile("hazards/accounts.c", "-pg"), "daemonizes")
    rows = rig.functions()
    assert rows["counted"]["calls"] == 123
    assert rows["work"]["total_seconds"] == about(WORK_SECONDS)


def test_short_threads_keep_their_time_and_calls(rig):
    spent = float(rig.profile(rig.compile("hazards/accounts.c", "-pg"), "runs_short_threads").stdout)
    rows = rig.functions()
    assert rows["counted"]["calls"] == 1500
    assert rows["live_briefly"]["total_seconds"] == about(spent, 0.25)


@pytest.mark.parametrize("rate", [100, 1000])
def test_system_time_is_charged_to_the_caller_at_any_rate(rig, rate):
    rig.profile(rig.compile("hazards/accounts.c"), "lives_in_the_kernel", run_options=("--rate", rate))
    rows = rig.functions()
    assert rows["read_zeros"]["total_seconds"] == about(2 * WORK_SECONDS)
    assert rows["work"]["total_seconds"] == about(WORK_SECONDS)


@pytest.mark.parametrize("metric", ["cpu", "wall"])
def test_loop_in_step_with_the_rate(rig, metric):
    """Each of five parts has a fifth of the time. A fixed period would give one of them nearly all."""
    tick = time.clock_getres(CLOCK_MONOTONIC_COARSE)
    rate = round(1 / (5 * tick)) if metric == "cpu" else 20
    rig.profile(rig.compile("hazards/rhythms.c"), f"loops_in_{metric}_time", rate,
                run_options=("--wall", "--rate", rate))
    rows = rig.functions("--metric", metric)
    seconds = [rows[f"part_{number}"]["total_seconds"] for number in range(5)]
    assert max(seconds) < 0.5 * sum(seconds)


def test_handler_that_has_not_begun_gets_no_time(rig):
    rig.profile(rig.compile("hazards/rhythms.c"), "takes_signals_together")
    rows = rig.functions()
    assert rows["takes_signals_together"]["total_seconds"] == about(2 * WORK_SECONDS)
    assert rows.get("do_little", {"total_seconds": 0})["total_seconds"] < WORK_SECONDS / 2


@pytest.mark.parametrize("place", ["inside", "beside"])
def test_time_in_a_handler_that_holds_samples_back_is_told_of(rig, place):
    rig.start_daemon()
    rig.start_profiled(rig.compile("hazards/rhythms.c"), "has_handler_on_stack", place)
    eventually(lambda: rig.request(command="flat").get("total_seconds", 0) > 0.3, "some work")
    eventually(lambda: ("SA_ONSTACK" in str(rig.json("flat")["notes"])) == (place == "inside"), "the note")


def test_preempted_goroutines_keep_their_time(rig):
    rig.run("go", "build", "-o", "preempted", PROGRAMS / "hazards/preempted.go",
            env={"GOCACHE": rig.dir / "go-cache", "CGO_ENABLED": "1"}, timeout=300)
    rig.profile("taskset", "-c", min(os.sched_getaffinity(0)), rig.dir / "preempted", env={"GOMAXPROCS": "4"},
                run_options=("--rate", 250))
    rows = rig.functions()
    assert rows["main.spin"]["self_seconds"] > 0.85 * sum(row["self_seconds"] for row in rows.values())
    assert "-fasynchronous" not in rig.ctl("flat").stdout

    if os.uname().machine == "x86_64":
        rig.profile("./preempted", run_options=("--time", "main.spin"))
        answer = rig.json("latency")
        assert answer["functions"] == [] and "main.spin cannot be timed, since" in str(answer["notes"])

    rig.run("go", "build", "-o", "static", "-ldflags=-linkmode=external -extldflags=-static",
            PROGRAMS / "hazards/preempted.go", env={"GOCACHE": rig.dir / "go-cache", "CGO_ENABLED": "1"})
    advice = rig.ctl("doctor", "./static").stdout
    assert "go build" in advice and "pkg-config" not in advice and " -f" not in advice


def test_assembly_without_tables_has_its_callers(rig):
    rig.profile(rig.compile("hazards/rhythms.c"), "runs_assembly")
    rows = rig.functions()
    assert rows["runs_assembly"]["total_seconds"] == about(WORK_SECONDS)
    assert "[truncated]" not in rows


def test_code_that_runs_before_the_agent_starts(rig):
    # Without -z now, a resolver built with -pg crashes under glibc's own hook too.
    rig.profile(rig.compile("hazards/accounts.c", "-pg", "-DWITH_IFUNC", "-Wl,-z,now"), "starts_early")
    assert (rig.calls("early"), rig.calls("work")) == (5, 1)


def test_no_counter_wraps(rig):
    rig.profile(rig.compile("hazards/accounts.c", "-pg"), "calls_past_32_bits", timeout=600)
    assert rig.calls("counted") == 2**32 + 7


def test_names_come_from_the_file_that_is_running(rig):
    service = rig.start_service()
    os.replace(rig.compile("hazards/accounts.c"), rig.dir / "service")
    service.do("grind 0.2", "fork crunch 0.2")
    rows = rig.functions()
    assert (rows["grind"]["total_seconds"], rows["crunch"]["total_seconds"]) == (about(0.2), about(0.2))


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_addresses_map_through_the_program_headers(rig, linker):
    flags = ("-pg", f"-fuse-ld={linker}")
    rig.profile(rig.compile("hazards/libraries.c", *flags), "loads_in_turn", plugin(rig, "one", *flags))
    rows = rig.functions()
    assert (rows["one_step"]["calls"], rows["one_hidden"]["total_seconds"]) == (1000, about(WORK_SECONDS))
    assert rows["main"]["total_seconds"] >= rows["one_hidden"]["total_seconds"]


def test_libraries_at_one_address_keep_their_own(rig):
    libraries = [plugin(rig, "one", "-pg"), plugin(rig, "two", "-pg")]
    program = rig.compile("hazards/libraries.c", "-pg")
    addresses = rig.profile(program, "loads_in_turn", *libraries, *libraries).stdout.split()
    assert len(set(addresses)) < len(addresses), "no address was used twice"
    rows = rig.functions()
    assert (rows["one_step"]["calls"], rows["two_step"]["calls"]) == (4000, 6000)
    assert rows["one_hidden"]["total_seconds"] == about(2 * WORK_SECONDS)
    assert rows["two_hidden"]["total_seconds"] == about(2 * WORK_SECONDS)


def test_stripped_code_is_not_blamed_on_a_neighbour(rig):
    rig.profile(rig.compile("hazards/libraries.c"), "loads_in_turn", plugin(rig, "bare", "-s"))
    rows = rig.functions()
    assert re.fullmatch(r"\[libbare\.so\+0x[0-9a-f]+\]", next(iter(rows)))
    assert rows["plugin_main"]["self_seconds"] == 0 and "plugin_open" not in rows


def test_run_explains_a_static_program(rig):
    complaint = rig.profile(rig.compile("hazards/stacks.c", "-static"), "only_works").stderr
    assert "static" in complaint and "gprof-agent" in complaint


@pytest.mark.root
def test_run_explains_a_setuid_program(rig):
    program = rig.compile("hazards/stacks.c")
    os.chown(program, 65534, -1)
    program.chmod(0o4755)
    assert "setuid" in rig.profile(program, "only_works").stderr
