"""gprofctl attach gives what `run` gives, to a process that was started without it."""

import mmap
import os
import signal
from pathlib import Path

import pytest

from harness import Service, about, eventually
from harness.attaching import descriptors, latest_pids, status_field, thread_count, wait_for_agent_to_leave

PG_STYLES = [(), ("-mfentry", "-fno-pie", "-no-pie")] if os.uname().machine == "x86_64" else [()]


def start_service(rig, *flags, name="service"):
    return Service(rig.start(rig.compile("service.c", *flags, name=name)))


def self_seconds(rig, function, *arguments):
    return rig.functions(*arguments).get(function, {"self_seconds": 0})["self_seconds"]


def test_only_what_follows_is_charged_on_every_thread_and_child(rig):
    service = start_service(rig)
    service.do("crunch 0.2")
    rig.ctl("attach", "--label", "why=slow", "--rate", 200, service.pid)
    assert status_field(service.pid, "TracerPid") == "0"
    service.do("grind 0.1", "thread worker grind 0.1", "fork grind 0.1")
    flat = rig.json("flat", "service")
    assert flat["total_seconds"] == about(0.3)
    assert (self_seconds(rig, "grind"), self_seconds(rig, "crunch")) == (about(0.3), 0)
    assert "why" in str(rig.json("list")["runs"][0]["labels"])


def test_threads_and_descendants_that_exist_are_sampled(rig):
    name = f"family{os.getpid()}"  # A name is looked for on the whole machine.
    service = start_service(rig, name=name)
    service.child.write_line("thread elder fork thread grandchild grind 60")
    children = Path(f"/proc/{service.pid}/task")
    child = int(eventually(lambda: "".join(path.read_text() for path in children.glob("*/children"))))
    eventually(lambda: thread_count(child) == 2)
    rig.ctl("attach", name)
    assert latest_pids(rig) == {service.pid, child}
    eventually(lambda: self_seconds(rig, "grind", "--thread", "grandchild") > 0.05)
    assert "elder" in {thread["name"] for thread in rig.json("threads")["threads"]}

    rig.ctl("detach")
    rig.ctl("attach", "--no-children", service.pid)
    assert latest_pids(rig) == {service.pid}


def test_counts_and_times_a_program_as_it_was_built(rig):
    service = start_service(rig)
    for option, report in [("--count", "flat"), ("--time=ping", "latency"), ("--count", "flat")]:
        service.do("ping 5")
        rig.ctl("attach", option, service.pid)
        service.do("ping 7")
        assert [row["calls"] for row in rig.json(report)["functions"] if row["name"] == "ping"] == [7]
        rig.ctl("detach")


@pytest.mark.parametrize("flags", PG_STYLES)
def test_a_pg_program_is_counted_and_keeps_its_own_gmon_out(rig, flags):
    service = start_service(rig, "-pg", *flags)
    for calls in (10, 20):
        service.do("ping 1")
        rig.ctl("attach", service.pid)
        service.do(f"ping {calls}", "thread worker ping 100")
        assert rig.calls("ping") == calls + 100
        rig.ctl("detach")
    service.finish()
    report = rig.run("gprof", "-b", "-p", "service", "gmon.out").stdout
    assert [line.split()[3] for line in report.splitlines() if line.endswith(" ping")] == ["232"]


def memory_of(pid, kind):
    """Its file mappings that are not writable: pointers to libc, libc's symbols, and code."""
    found = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, permissions, *_, path = line.split()
            start, end = (int(address, 16) for address in span.split("-"))
            if kind in path and "w" not in permissions:
                for page in range(start, end, mmap.PAGESIZE):
                    found[page] = permissions, os.pread(memory.fileno(), mmap.PAGESIZE, page)
    return found


def test_detaching_leaves_nothing_behind_however_often(rig):
    service = start_service(rig, "-Wl,-z,now")
    service.do("thread worker ping 1")

    def state():
        return descriptors(service.pid), [memory_of(service.pid, name) for name in ("/service", "/libc.so")]

    def size_after(rounds):
        for _ in range(rounds):
            rig.ctl("attach", "--wall", service.pid)
            service.do("thread worker grind 0.01", "fork ping 1")
            rig.ctl("detach", service.pid)
        wait_for_agent_to_leave(service.pid)
        return status_field(service.pid, "VmSize"), Path(f"/proc/{service.pid}/timers").read_text()

    before = state()
    assert size_after(3) == size_after(12)
    assert state() == before
    service.finish()


def test_a_process_that_run_began_can_be_attached_to_once_detached(rig):
    service = rig.start_service()
    assert "in run @1, service, already" in rig.ctl("attach", service.pid, status=1).stderr
    service.do("ping 3")
    rig.ctl("detach")
    service.do("ping 5", "crunch 0.05")
    rig.ctl("attach", "--name", "again", service.pid)
    service.do("ping 7", "grind 0.1")
    assert (rig.calls("ping", "again"), rig.json("flat", "again")["total_seconds"]) == (7, about(0.1))


def test_a_child_that_was_forked_while_detached_can_be_attached_to(rig):
    service = start_service(rig)
    rig.ctl("attach", service.pid)
    rig.ctl("detach")
    service.child.write_line("fork grind 60")
    child = int(eventually(Path(f"/proc/{service.pid}/task/{service.pid}/children").read_text))
    assert "grind" in rig.ctl("attach", child, "--for", "200ms").stdout


def test_for_is_a_whole_answer(rig):
    service = start_service(rig)
    service.child.write_line("grind 60")
    rig.ctl("attach", service.pid, "--for", "300ms", "-o", "slow.gprof")
    wait_for_agent_to_leave(service.pid)
    assert 0 < self_seconds(rig, "grind", "slow.gprof") < 0.9


@pytest.mark.parametrize("fate, duration", [(signal.SIGINT, "1h"), (signal.SIGKILL, "1s")])
def test_the_agent_leaves_whatever_becomes_of_gprofctl(rig, fate, duration):
    service = start_service(rig)
    attach = rig.start(rig.install.gprofctl, "attach", service.pid, "--for", duration, restore_signals=True)
    eventually(lambda: thread_count(service.pid) == 2)
    if fate == signal.SIGINT:
        eventually(lambda: int(status_field(attach.pid, "SigBlk"), 16) or "sigtimedwait" in
                   Path(f"/proc/{attach.pid}/wchan").read_text(), "it to begin its wait")
        service.do("grind 0.1")
    attach.send_signal(fate)
    assert ("grind" in attach.stdout.read()) == (fate == signal.SIGINT)
    wait_for_agent_to_leave(service.pid)
    service.finish()


def test_an_exec_is_safe_and_reports_say_that_it_ends_the_profile(rig):
    shell = rig.start("sh", "-c", "echo ready; read line; exec env")
    assert shell.read_line() == "ready"
    rig.ctl("attach", "--rate", 1000, shell.pid)
    assert "GPROFD_RUN" not in shell.communicate("\n")[0] and shell.returncode == 0
    assert "attach to it again" in " ".join(rig.json("flat")["notes"])


def test_a_name_must_be_unambiguous(rig):
    name = f"twin{os.getpid()}"
    first = start_service(rig, name=name)
    second = Service(rig.start(rig.dir / name))
    refusal = rig.ctl("attach", name, status=1).stderr
    assert str(first.pid) in refusal and str(second.pid) in refusal
    first.finish()
    rig.ctl("attach", name)
    assert thread_count(second.pid) == 2
    assert 'no process named "nonesuch-x"' in rig.ctl("attach", "nonesuch-x", status=1).stderr
