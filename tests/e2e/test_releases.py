"""Crosses this build's agent, daemon and client with those of each released commit, both ways."""

import itertools
import os
import signal
from pathlib import Path

import pytest

from harness import CHECKOUT, Install, Service, about, eventually
from harness.sources import build
from readers.heap import megabytes, own, start_blocks

RELEASES = ["2272cc6470114842a55b7804594ca0aa0447e37a"]
MIXES = [mix for mix in itertools.product(("old", "new"), repeat=3) if len(set(mix)) == 2]


@pytest.fixture(scope="module", params=RELEASES, ids=lambda commit: commit[:7])
def builds(request, module_rig):
    """The released install and this one. The first is kept under build/ for later runs."""
    commit = request.param
    if module_rig.run("git", "-C", CHECKOUT, "cat-file", "-e", commit, status=None).returncode:
        pytest.skip("needs a git checkout whose history has the released commit")
    prefix = CHECKOUT / "build/releases" / commit[:7]
    if not (prefix / "complete").exists():
        build(module_rig, module_rig.dir,
              f"mkdir {commit}; cd {commit}; git -C '{CHECKOUT}' archive {commit} | tar -x; ./autogen.sh;"
              f"./configure --prefix='{prefix}' --disable-dependency-tracking CFLAGS=-O0; make install")
        (prefix / "complete").touch()
    return {"old": Install(prefix), "new": module_rig.install}


def start_daemon(rig, install):
    rig.install = install
    return rig.start_daemon()


def start_service(rig, install, *flags, **variables):
    program = rig.compile("service.c", *flags)
    service = Service(rig.start(program, env={"LD_PRELOAD": install.agent, **variables}))
    eventually(lambda: rig.request(command="status")["agents"] == 1, "the agent to connect")
    return service


@pytest.mark.parametrize("agent, daemon, client", MIXES)
def test_any_mix_records_steers_and_reports(rig, builds, agent, daemon, client):
    start_daemon(rig, builds[daemon])
    service = start_service(rig, builds[agent], "-fpatchable-function-entry=18,16",
                            GPROFD_LABELS="zone=north")
    rig.install = builds[client]
    rig.ctl("count", "on")
    rig.ctl("set", "--wall", "on", "--rate", 200)
    service.do("ping 40", "thread worker grind 0.2", "fork ping 2")
    rig.ctl("pause")
    service.do("ping 500")
    rig.ctl("resume")
    rig.ctl("save", "--label", "zone=north", "-o", "mix.gprof")

    for reader in builds.values():
        rig.install = reader
        for target in ("service", "mix.gprof"):
            functions = rig.functions(target)
            assert functions["ping"]["calls"] == 42
            assert functions["grind"]["self_seconds"] == about(0.2)
            assert rig.json("flat", target, "--metric", "wall")["total_seconds"] > 0.15
    rig.install = builds[daemon]


def test_a_service_and_its_history_outlive_an_upgrade(rig, builds):
    daemon = start_daemon(rig, builds["old"])
    service = start_service(rig, builds["old"], "-pg")
    service.do("ping 100")
    rig.ctl("set", "--rate", 50)
    assert daemon.stop() == 0
    service.do("ping 20")

    start_daemon(rig, builds["new"])
    eventually(lambda: rig.request(command="status")["agents"] == 1, "the agent to come back")
    service.do("ping 3")
    assert rig.calls("ping") == 123
    rig.ctl("reset")
    service.do("grind 0.1")
    assert rig.json("flat")["rate"] == 50


def test_a_new_agent_outlives_a_released_daemon_that_is_killed(rig, builds):
    daemon = start_daemon(rig, builds["old"])
    service = start_service(rig, builds["new"], "-pg")
    service.do("ping 100")
    os.kill(daemon.pid, signal.SIGKILL)
    daemon.wait()
    service.do("ping 20")
    start_daemon(rig, builds["old"])
    eventually(lambda: rig.request(command="status")["agents"] == 1, "the agent to come back")
    assert rig.calls("ping") == 120


def test_an_option_that_the_daemon_would_ignore_is_refused(rig, builds):
    start_daemon(rig, builds["old"])
    start_service(rig, builds["new"]).do("grind 0.05")
    assert "too old" in rig.run(builds["new"].gprofctl, "flat", "--process", "other", status=1).stderr
    for switch in ("--heap", "--kernel"):
        refusal = rig.run(builds["new"].gprofctl, "set", "--rate", 50, switch, "on", status=1)
        assert "too old" in refusal.stderr
    assert "grind" in rig.run(builds["new"].gprofctl, "graph", "--tree").stdout


def test_generated_code_is_unknown_to_a_released_daemon(rig, builds):
    start_daemon(rig, builds["old"])
    service = Service(rig.start(rig.compile("jit/compiler.c"), env={"LD_PRELOAD": builds["new"].agent}))
    eventually(lambda: rig.request(command="status")["agents"] == 1, "the agent to connect")
    path = Path(f"/tmp/perf-{service.pid}.map")
    path.write_text("2a0000000 100 named\n")
    service.do("run 0 0.1", "run 1 0.1")
    functions = rig.functions()
    path.unlink()
    assert functions["[unknown]"]["self_seconds"] == about(0.2)


def test_the_released_client_opens_a_file_with_a_heap(rig, builds):
    start_daemon(rig, builds["new"])
    start_blocks(rig).do("by_malloc 20", "churn 500")
    rig.ctl("save", "-o", "heap.gprof")
    assert own(rig, "heap", "heap.gprof")["by_malloc"] == megabytes(20)
    seconds = rig.json("flat", "heap.gprof")["total_seconds"]
    rig.install = builds["old"]
    assert rig.json("flat", "heap.gprof")["total_seconds"] == seconds > 0
