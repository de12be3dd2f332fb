"""Call counts are exact, however the program was built and wherever the calls are made."""

import pytest

from harness import about

BUILDS = {
    "gcc": ("gcc", "-pg"),
    "gcc-fentry": ("gcc", "-pg", "-mfentry"),
    "gcc-no-pie": ("gcc", "-pg", "-fno-pie", "-no-pie"),
    "gcc-unoptimized": ("gcc", "-pg", "-O0"),
    "clang": ("clang", "-pg"),
    "clang-fentry-no-pie": ("clang", "-pg", "-mfentry", "-fno-pie", "-no-pie"),
}


@pytest.mark.parametrize("build", BUILDS)
def test_threads_that_ended_or_outlive_main_and_constructors(rig, build):
    compiler, *flags = BUILDS[build]
    rig.profile(rig.compile("agent/calls.c", *flags, compiler=compiler), "threads")
    rows = rig.functions()
    assert rows["counted"]["calls"] == 12 * 50_000
    assert rows["at_the_edges"]["calls"] == 3
    assert not (rig.dir / "gmon.out").exists()


def test_every_round_of_key_destructors(rig):
    rig.profile(rig.compile("agent/calls.c", "-pg"), "keys")
    assert rig.calls("counted") == 12 * 4


def test_signal_handlers_that_interrupt_the_hook(rig):
    handled = int(rig.profile(rig.compile("agent/calls.c", "-pg"), "signals").stdout)
    rows = rig.functions()
    assert handled > 100
    assert (rows["in_handler"]["calls"], rows["counted"]["calls"]) == (handled, 20_000_000 + handled)


@pytest.mark.parametrize("flags, calls", [(["-pg"], 100_000), ([], 0)])
def test_a_thread_that_libc_started_is_found(rig, flags, calls):
    rig.profile(rig.compile("agent/calls.c", *flags), "libc-thread")
    report = rig.json("flat")
    rows = rig.functions()
    assert rig.calls("counted") == calls
    assert rows["on_timer"]["self_seconds"] > 0.3
    assert report["total_seconds"] == about(0.8)


def test_moncontrol(rig):
    rig.profile(rig.compile("agent/calls.c", "-pg"), "moncontrol")
    assert rig.calls("counted") == 101
    assert rig.json("flat")["total_seconds"] < 0.1


def test_tables_grow_on_every_thread(rig):
    size = 200
    (rig.dir / "mesh.c").write_text(
        '#include <pthread.h>\n#include "burn.h"\n'
        + "".join(f"DISTINCT void to{i}(void) {{}}\n" for i in range(size))
        + f"void (*volatile all[])(void) = {{{', '.join(f'to{i}' for i in range(size))}}};\n"
        + "".join(f"DISTINCT void from{i}(void) {{ for (int i = 0; i < {size}; i++) all[i](); }}\n"
                  for i in range(size))
        + f"void *mesh(void *p) {{ {''.join(f'from{i}();' for i in range(size))} return p; }}\n"
        + "int main(void) { pthread_t t; pthread_create(&t, 0, mesh, 0);"
        + "mesh(mesh(0)); pthread_join(t, 0); }\n")
    rig.profile(rig.compile("mesh.c", "-pg", "-O0"))
    graph = rig.json("graph")
    counts = [arc["calls"] for arc in graph["arcs"] if arc["callee"].startswith("to")]
    assert (len(counts), set(counts), graph["lost_calls"]) == (size * size, {3}, 0)


def test_calls_belong_to_their_thread(rig):
    rig.start_service().do("thread left ping 30", "thread right ping 400", "ping 5")
    assert [rig.calls("ping", "--thread", name) for name in ("left", "right", "service")] == [30, 400, 5]


def test_a_disabled_agent_records_and_writes_nothing(rig):
    rig.start_daemon()
    program = rig.compile("agent/calls.c", "-pg")
    rig.run(program, "threads", env={"LD_PRELOAD": rig.install.agent, "GPROFD_DISABLE": "1"})
    assert rig.json("list")["runs"] == []
    assert not (rig.dir / "gmon.out").exists()
