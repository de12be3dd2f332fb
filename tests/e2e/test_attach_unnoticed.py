"""A process does not notice being attached to, whatever it is doing and whatever becomes of gprofctl."""

import itertools
import os
import platform
import signal
import socket
from pathlib import Path

import pytest

from harness import eventually
from harness.attaching import descriptors, status_field, thread_count

# The long form of this test is ATTACH_ROUNDS=100.
ROUNDS = int(os.environ.get("ATTACH_ROUNDS", 1))
IS_LONG = ROUNDS > 10
PATTERN = bytes(i % 251 for i in range(1 << 20))
WIDE = ["-mavx"] if platform.machine() == "x86_64" and " avx " in Path("/proc/cpuinfo").read_text() else []


def start_spinner(rig, scene):
    if not (rig.dir / "spinners").exists():
        rig.compile("attach/spinners.c", "-rdynamic", "-lm", *WIDE)
        rig.compile("attach/locking_plugin.c", "-shared", "-fPIC")
    child = rig.start("./spinners", scene, rig.dir / "locking_plugin")
    assert child.read_line() == "ready"
    return child


def start_waiter(rig, scene, **options):
    if not (rig.dir / "waiters").exists():
        rig.compile("attach/waiters.c")
    child = rig.start("./waiters", scene, **options)
    assert child.read_line() == "ready"
    eventually(lambda: status_field(child.pid, "State") == "S", "it to wait")
    return child


def assert_unharmed(spinner):
    assert spinner.stop() == 0, spinner.log


@pytest.mark.parametrize("scene", [
    "in_malloc", "in_malloc_on_threads", "in_handlers", "in_dlerror", "in_fork", "in_stdio", "in_no_call",
    "in_memset", "in_vdso"])
def test_a_busy_process_is_attached_to_at_a_safe_moment(module_rig, scene):
    for _ in range(ROUNDS):
        spinner = start_spinner(module_rig, scene)
        module_rig.ctl("attach", spinner.pid)
        module_rig.ctl("detach", spinner.pid)
        assert_unharmed(spinner)


@pytest.mark.parametrize("scene", ["in_dlopen", "under_a_constructors_lock"] + IS_LONG * ["in_everything"])
def test_a_process_that_keeps_the_loader_locked_is_unharmed(module_rig, scene):
    """On a busy machine, the lock may never be seen free."""
    for _ in range(ROUNDS):
        spinner = start_spinner(module_rig, scene)
        attach = module_rig.ctl("attach", spinner.pid, status=None)
        assert attach.returncode == 0 or "no safe moment" in attach.stderr
        print(scene, "refused" if attach.returncode else "attached")
        assert_unharmed(spinner)


def test_with_no_safe_moment_it_gives_up(rig):
    spinner = start_spinner(rig, "in_the_loader_for_good")
    refusal = rig.ctl("attach", spinner.pid, status=1).stderr
    assert "no safe moment" in refusal and "dynamic loader" in refusal
    assert "gprof-agent" not in Path(f"/proc/{spinner.pid}/maps").read_text()
    assert rig.json("list")["runs"] == []
    assert_unharmed(spinner)


@pytest.mark.parametrize("scene", ["in_read", "in_poll", "in_epoll_wait", "in_timed_read", "above_a_handler",
                                   "in_sigsuspend", "in_sigwaitinfo", "handling_sigurg", "blocking_sigurg"])
def test_a_wait_goes_on_with_errno_and_signals_kept(module_rig, scene):
    ours, its = socket.socketpair()
    with ours, its:
        waiter = start_waiter(module_rig, scene, stdin=its)
        for _ in range(2):
            module_rig.ctl("attach", "--rate", 1000, waiter.pid)
            module_rig.ctl("detach", waiter.pid)
        assert waiter.poll() is None, waiter.log
        if scene.startswith("in_sig"):
            waiter.send_signal(signal.SIGUSR1)
    waiter.finish()


@pytest.mark.parametrize("scene", ["in_write", "in_writev", "in_sendmsg", "in_recv"])
def test_a_transfer_that_is_half_done_is_not_cut_short(module_rig, scene):
    ours, its = socket.socketpair()
    with ours, its:
        if scene == "in_recv":
            ours.sendall(PATTERN[:1000])
        waiter = start_waiter(module_rig, scene, stdin=its)
        call = Path(f"/proc/{waiter.pid}/syscall")
        before = call.read_text()
        attach = module_rig.start(module_rig.install.gprofctl, "attach", waiter.pid)
        eventually(lambda: call.read_text() not in (before, "running\n"), "it to be interrupted")
        if scene == "in_recv":
            ours.sendall(PATTERN[1000:])
        else:
            assert ours.recv(len(PATTERN), socket.MSG_WAITALL) == PATTERN
        attach.finish()
    waiter.finish()


def test_a_stopped_process_stays_stopped(rig):
    waiter = start_waiter(rig, "in_read")
    waiter.send_signal(signal.SIGSTOP)
    eventually(lambda: status_field(waiter.pid, "State") == "T")
    assert f"kill -CONT {waiter.pid}" in rig.ctl("attach", waiter.pid, status=1).stderr
    assert status_field(waiter.pid, "State") == "T"
    waiter.send_signal(signal.SIGCONT)
    waiter.finish()


@pytest.mark.parametrize("scene, stride", [("in_poll", 7), ("in_sigsuspend", 19), ("in_no_call", 23),
                                           ("handling_sigurg", 29)])
def test_the_tracer_may_die_at_any_step(rig, scene, stride):
    rig.start_daemon()
    killer = rig.compile("attach/die_at_step.c", "-shared", "-fPIC")
    spins = scene == "in_no_call"
    for step in itertools.count(1, 1 if IS_LONG else stride):
        child = (start_spinner if spins else start_waiter)(rig, scene)
        before = descriptors(child.pid)
        rig.ctl("attach", child.pid, env={"LD_PRELOAD": killer, "DIE_AT_STEP": step}, status=None)
        eventually(lambda: status_field(child.pid, "SigBlk")[0] == "0", "it to find its way back")
        assert (status_field(child.pid, "TracerPid"), descriptors(child.pid)) == ("0", before), step
        if not (rig.dir / "died").exists():
            break
        (rig.dir / "died").unlink()
        if scene in ("in_sigsuspend", "in_no_call"):
            child.send_signal(signal.SIGTERM if spins else signal.SIGUSR1)
        child.finish()
    assert step > 50 and thread_count(child.pid) == 2
