"""A run follows a process through its whole life, and keeps its CPU time."""

import os
import platform
import signal
from pathlib import Path

import pytest

from harness import about, eventually, process_cpu_seconds

CALL_NUMBERS = {"x86_64": {"tgkill": 234, "sendmsg": 46, "reboot": 169},
                "aarch64": {"tgkill": 131, "sendmsg": 211, "reboot": 142}}[platform.machine()]


@pytest.fixture
def life(rig):
    return rig.compile("agent/life.c", "-pg")


def thread_names(pid):
    return sorted((task / "comm").read_text().strip() for task in Path(f"/proc/{pid}/task").iterdir())


def start_waiting(rig, life, *steps, **options):
    child = rig.start_profiled(life, *steps, **options)
    assert child.read_line() == "waiting"
    return child


@pytest.mark.parametrize("step",
                         ["fork", "execv", "execvp", "execl", "execle", "execlp", "fexecve", "bad-exec"])
def test_nothing_is_lost_or_repeated(rig, life, step):
    rig.profile(life, 20, "burn", step, 3)
    report = rig.json("flat")
    assert rig.calls("counted") == 23
    assert report["total_seconds"] == about(0.2)
    assert len(rig.json("list")["runs"]) == 1
    assert "last report" not in " ".join(report["notes"])


def test_a_report_says_that_a_killed_process_may_lack_its_end(rig):
    service = rig.start_service()
    service.do("ping 1", "fork ping 1", "flush")
    assert "last report" not in " ".join(rig.json("flat")["notes"])
    service.child.stop(signal.SIGKILL)
    eventually(lambda: not rig.json("list")["runs"][0]["live"])
    assert f"Process {service.pid} ended without a last report" in " ".join(rig.json("flat")["notes"])


@pytest.mark.parametrize("ending, status", [("_exit", 0), ("quick_exit", 0), ("raw-exit", 7)])
def test_every_way_out(rig, life, ending, status):
    rig.profile(life, 20, ending, 1000, status=status)
    assert rig.calls("counted") == 20


def test_no_children_stops_at_a_fork_but_not_at_an_exec(rig, life):
    rig.profile(life, 1, "execv", 20, "fork", 300, "execv", 4000, run_options=["--no-children"])
    assert rig.calls("counted") == 21


def test_a_preloaded_agent_keeps_one_run_across_exec(rig, life):
    rig.start_daemon()
    rig.run(life, 1, "fork", "execv", 20, env={"LD_PRELOAD": rig.install.agent, "GPROFD_GMON": "0"})
    assert (rig.calls("counted"), len(rig.json("list")["runs"])) == (21, 1)


@pytest.mark.root
@pytest.mark.parametrize("drop", ["drop", "drop-keeping"])
def test_the_agents_thread_drops_privilege_too(rig, life, drop):
    child = start_waiting(rig, life, drop, "wait", "burn", "fork", 5)
    credentials = {
        tuple(line for line in (task / "status").read_text().splitlines()
              if line.startswith(("Uid", "Gid", "Groups", "CapPrm", "CapEff")))
        for task in Path(f"/proc/{child.pid}/task").iterdir()}
    assert thread_names(child.pid) == ["gprof-agent", "life"]
    assert len(credentials) == 1 and "61234" in credentials.pop()[0]
    child.write_line("")
    child.finish()
    assert rig.calls("counted") == 5
    assert rig.functions()["work"]["self_seconds"] == about(0.2)


@pytest.mark.root
def test_children_forked_in_a_chroot_keep_their_names(rig, life):
    (rig.dir / "jail").mkdir()
    rig.profile(life, 1, "chroot", "drop", 20, "fork", "burn", "fork", 300)
    assert rig.calls("counted") == 321
    assert rig.functions()["work"]["self_seconds"] == about(0.2)


@pytest.mark.root
@pytest.mark.parametrize("step", ["unshare", "unshare-pids"])
def test_new_namespaces(rig, life, step):
    rig.profile(life, 1, step, 20, "burn", "fork", 300)
    assert rig.calls("counted") == 321
    assert rig.functions()["work"]["self_seconds"] == about(0.2)


@pytest.mark.parametrize("call, calls", [("tgkill", 1), ("sendmsg", 1), ("reboot", 321)])
def test_a_deadly_seccomp_filter_detaches_the_agent(rig, life, call, calls):
    rig.profile(life, 1, f"forbid {CALL_NUMBERS[call]}", 20, "fork", "execv", 300)
    assert rig.calls("counted") == calls
    assert any("seccomp" in note for note in rig.json("flat").get("notes", [])) == (calls == 1)


@pytest.mark.parametrize("step", ["threads", "children"])
def test_brief_ones_keep_their_time(rig, life, step):
    used = float(rig.profile(life, step, "usage").stdout)
    # A process cannot report the kernel's work in ending it.
    assert rig.json("flat")["total_seconds"] == about(used, 0.03 if step == "threads" else 0.15)
    assert len(rig.ctl("list").stdout.splitlines()) < 20


def test_brief_threads_leave_nothing_behind(rig, life):
    child = start_waiting(rig, life, "threads", "wait", "threads", "threads", "wait")

    def usage():
        assert rig.calls("brief")
        pages = int(Path(f"/proc/{child.pid}/statm").read_text().split()[0])
        mapped_kib = pages * os.sysconf("SC_PAGE_SIZE") >> 10
        return mapped_kib, Path(f"/proc/{child.pid}/timers").read_text().count("ClockID:")

    before, _ = usage()
    child.write_line("")
    assert child.read_line() == "waiting"
    eventually(lambda: usage()[1] == 1, "the timers to be deleted")
    assert rig.calls("brief") == 6000
    assert usage()[0] - before < 100 << 10  # A record for each would take 680 MB.


@pytest.mark.parametrize("rate", [1, 7, 1000])
def test_the_total_is_the_kernels_at_every_rate(rig, rate):
    service = rig.start_service("--rate", rate)
    before = process_cpu_seconds(service.pid)
    service.do("grind 0.7", "thread other crunch 0.45")
    total = rig.json("flat")["total_seconds"]
    assert total == pytest.approx(process_cpu_seconds(service.pid) - before, abs=0.035)


def test_detach_is_for_good(rig, life):
    child = start_waiting(rig, life, 1, "wait", 20, "burn", "fork", 300, "execv", 4000)
    rig.ctl("detach")
    eventually(lambda: thread_names(child.pid) == ["life"], "the agent's thread to end")
    assert Path(f"/proc/{child.pid}/timers").read_text() == ""
    child.write_line("")
    child.finish()
    assert rig.calls("counted") == 1
