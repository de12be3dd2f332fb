"""What the agent does when the daemon is absent, stopped or not to be trusted, and its labels."""

import os
import re
import signal
import socket
import time
from pathlib import Path

import pytest

from harness import Service, about, eventually


def start_preloaded(rig, **env):
    program = rig.compile("service.c", "-pg")
    return Service(rig.start(program, env={"LD_PRELOAD": rig.install.agent, "GPROFD_GMON": "0", **env}))


def answer_to(service, command):
    service.child.write_line(command)
    return service.child.read_line()


def test_a_late_daemon_gets_everything(rig):
    service = start_preloaded(rig, GPROFD_NAME="early", GPROFD_LABELS="zone=a")
    service.do("ping 70", "thread gone grind 0.3")
    assert answer_to(service, "flush") == "failed"
    rig.start_daemon()
    eventually(lambda: rig.json("status")["agents"] == 1, "the agent to connect")
    assert rig.calls("ping", "early") == 70
    assert rig.functions("--thread", "gone", "--label", "zone=a")["grind"]["self_seconds"] == about(0.3)


def test_a_stopped_daemon_blocks_nothing_and_loses_nothing(rig):
    daemon = rig.start_daemon()
    service = rig.start_service()
    service.do("ping 1", "flush")
    daemon.send_signal(signal.SIGSTOP)
    service.do("ping 20", "grind 0.3", "fork pong 300")
    service.finish()
    daemon.send_signal(signal.SIGCONT)
    rows = rig.functions()
    assert (rows["ping"]["calls"], rows["pong"]["calls"]) == (21, 300)


def every_thread_sleeps(pid):
    return all("(sleeping)" in path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status"))


@pytest.mark.parametrize("earlier_work", [[], ["grind 0.3"]], ids=["at-once", "later"])
def test_sigkill_loses_only_the_last_half_second(rig, earlier_work):
    service = rig.start_service()
    service.do(*earlier_work, "ping 40")
    time.sleep(0.5)
    # On a busy machine the agent's thread may be due, and still be waiting for a CPU.
    eventually(lambda: every_thread_sleeps(service.child.pid), "the agent's thread to get its turn")
    service.child.stop(signal.SIGKILL)
    rows = rig.functions()
    assert rows["ping"]["calls"] == 40
    assert not earlier_work or rows["grind"]["self_seconds"] == about(0.3)


def test_wall_time_counts_from_when_it_is_switched_on(rig):
    service = rig.start_service()
    service.do("ping 1")
    time.sleep(0.5)
    began = time.monotonic()
    rig.json("set", "--wall", "on")
    service.finish()
    longest = time.monotonic() - began
    assert 0 < sum(row["self_seconds"] for row in rig.functions("--metric", "wall").values()) <= longest


@pytest.mark.root
def test_another_users_socket_is_told_nothing(rig):
    rig.dir.chmod(0o777)
    rig.socket_dir.mkdir()
    os.chown(rig.socket_dir, 61235, 61235)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(rig.socket_dir / "agent.sock"))
        os.seteuid(61235)
        try:
            listener.listen()
        finally:
            os.seteuid(0)
        listener.settimeout(30)
        assert answer_to(start_preloaded(rig), "flush") == "failed"
        with listener.accept()[0] as agent:
            assert agent.recv(100) == b""


def test_a_bad_setting_is_reported_with_the_profile(rig):
    rig.start_daemon()
    start_preloaded(rig, GPROFD_RATE="fast").do("grind 0.1")
    assert any("GPROFD_RATE=fast" in note for note in rig.json("flat")["notes"])


def test_starting_paused(rig):
    service = rig.start_service("--paused")
    service.do("ping 1", "crunch 0.2", "resume", "ping 20", "grind 0.2", "pause", "fork ping 300")
    rows = rig.functions()
    assert (rows["ping"]["calls"], rows["grind"]["self_seconds"]) == (20, about(0.2))
    assert "crunch" not in rows


def test_labels_combine_and_clear(rig):
    rig.start_service().do("label route /a", "grind 0.2", "label user ann", "grind 0.3", "label route",
                           "grind 0.1", "thread other grind 0.2")

    def seconds(*labels):
        return rig.json("flat", *(word for label in labels for word in ("--label", label)))["total_seconds"]

    assert seconds("route=/a") == about(0.5)
    assert seconds("user=ann") == about(0.4)
    assert seconds("route=/a", "user=ann") == about(0.3)


def test_an_overlong_label_becomes_the_overflow_value(rig):
    service = rig.start_service()
    assert answer_to(service, "label route " + "x" * 128) == "failed"
    service.do("grind 0.2")
    assert rig.json("flat", "--label", "route=[overflow]")["total_seconds"] == about(0.2)


def test_wall_time_switched_on_in_a_live_process(rig):
    service = rig.start_service()
    service.do("nap 0.3")
    rig.ctl("set", "--wall", "on")
    service.do("thread sleeper nap 0.8", "grind 0.3")
    rig.ctl("set", "--wall", "off")
    service.do("nap 0.3")
    wall = rig.functions("--metric", "wall")
    assert wall["nap"]["total_seconds"] == about(0.8, 0.25)
    assert wall["grind"]["self_seconds"] > 0.2
    assert rig.functions()["grind"]["self_seconds"] == about(0.3)


def test_a_sample_does_not_wake_the_sender(rig):
    service = rig.start_service("--rate", "250")
    rig.ctl("flat")
    tasks = Path(f"/proc/{service.pid}/task").iterdir()
    (sender,) = (task for task in tasks if (task / "comm").read_text() == "gprof-agent\n")

    def wakes():
        return int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", (sender / "status").read_text(), re.M)[1])

    before, began = wakes(), time.monotonic()
    service.do("grind 1")
    assert wakes() - before < 20 + 10 * (time.monotonic() - began)
