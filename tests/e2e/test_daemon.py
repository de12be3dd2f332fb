"""The daemon among other users, bad peers and tight limits."""

import contextlib
import grp
import json
import os
import re
import signal
import socket
import struct
import time
from pathlib import Path

import pytest

from harness import about, eventually, suspend, suspended, wire
from harness.wire import FakeAgent

OWNER, OTHER = 61001, 61002


def is_closed(peer):
    with contextlib.suppress(ConnectionResetError):
        while peer.recv(4096):
            pass
    return True


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


BAD_FRAMES = {
    "claims": struct.pack("IHH", (16 << 20) + 1, wire.BATCH, 0),
    "sizes disagree": struct.pack("IHH", 8, wire.BATCH, 16) + bytes(8),
    "whole frames": wire.batch(2, wire.sample(), b"\xff" * 8),
    "1 to 1024": wire.batch(2, wire.sample(), wire.sample(*range(1025))),
    "2 to 2": wire.batch(2, wire.sample(), wire.amount(wire.CALLS, 1, 1 << 48)),
    "rate is 0": wire.batch(2, wire.sample(), rate=0),
    "1 to 65535": wire.module(number=65536),
    "over 4096": wire.module("x" * 4097),
    "greeted twice": wire.hello("again", b"t" * 16, b"s" * 16),
}


def test_a_bad_frame_closes_one_connection_and_adds_nothing(rig):
    daemon = rig.start_daemon()
    with FakeAgent(rig) as agent:
        agent.send(wire.sample(*range(1024)), wire.frame(999, tail=b"from a later release"))
        for reason, bad in BAD_FRAMES.items():
            agent.peer.sendall(bad)
            assert is_closed(agent.peer)
            assert reason in daemon.log.splitlines()[-1]
            agent.peer.close()
            agent.connect()
        agent.peer.sendall(wire.batch(1, wire.sample(count=50)))
    assert rig.request(command="flat")["samples"] == 1


def test_frames_may_arrive_a_byte_at_a_time(rig):
    rig.start_daemon()
    with FakeAgent(rig) as agent:
        agent.number = 1
        for byte in wire.batch(1, wire.sample(count=9)):
            agent.peer.sendall(bytes([byte]))
            rig.request(command="status")
    assert rig.request(command="flat")["samples"] == 9


def test_a_process_may_be_gone_before_it_is_accepted(rig):
    daemon = rig.start_daemon()
    suspend(daemon.pid)
    with rig.connect() as client:
        with rig.connect("agent.sock") as peer:
            peer.sendall(wire.hello("brief", b"t" * 16, b"s" * 16) +
                         wire.batch(1, wire.sample(), flags=wire.EXIT))
        client.sendall(b'{"command": "flat", "target": "brief"}\n')
        daemon.send_signal(signal.SIGCONT)
        assert json.loads(client.makefile().readline())["samples"] == 1


def test_a_question_waits_for_the_agent_of_a_run_that_has_just_begun(rig):
    rig.start_daemon()
    with rig.connect() as client, client.makefile() as answers:
        client.sendall(b'{"command": "begin", "token": "%s", "name": "slow"}\n'
                       b'{"command": "list"}\n' % (b"74" * 16))
        assert json.loads(answers.readline())["id"] == 1
        with FakeAgent(rig, token=b"t" * 16):
            assert [run["name"] for run in json.loads(answers.readline())["runs"]] == ["slow"]


def test_descriptors_that_are_not_files_are_harmless(rig):
    daemon = rig.start_daemon()
    before = descriptors(daemon.pid)
    reader, writer = os.pipe()
    with FakeAgent(rig) as agent, open("/dev/zero", "rb") as device:
        for number, fd in enumerate((reader, device.fileno(), agent.peer.fileno()), 1):
            socket.send_fds(agent.peer, [wire.module(f"/odd{number}", number, flags=2, size=4096)], [fd] * 20)
        agent.send(wire.sample())
    assert rig.request(command="flat")["samples"] == 1
    eventually(lambda: descriptors(daemon.pid) <= before + 3)  # A reader of the store may have opened.
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize("line, code", [
    (b"[" * 5000, "limit"), (b'{"command": "' + b"x" * 300_000, "limit"),
    (b"nonsense", "usage"), (b"7", "usage"),
    (b'{"command": "nothing"}', "usage"), (b'{"command": "flat", "last": "soon"}', "usage"),
    (b'{"command": "flat", "for": "2d"}', "limit"), (b'{"command": "list", "limit": -1}', "usage"),
    (b'{"command": "set", "rate": 1001}', "usage"), (b'{"command": "begin", "token": "abc"}', "usage"),
    (json.dumps(dict(command="begin", token="1" * 32, labels=[f"k{i}=v" for i in range(65)])).encode(),
     "limit"),
], ids=lambda value: str(value)[:40])
def test_a_bad_request_gets_an_error(rig, line, code):
    rig.start_daemon()
    with rig.connect() as peer:
        with contextlib.suppress(ConnectionError):
            peer.sendall(line + b"\n")
        assert json.loads(peer.makefile().readline())["error"]["code"] == code


def test_a_half_closed_client_gets_every_answer_in_order(rig):
    rig.start_daemon()
    with rig.connect() as peer:
        peer.sendall(b'{"command": "list"}\n\nbad\n{"command": "status"}')
        peer.shutdown(socket.SHUT_WR)
        assert [next(iter(json.loads(line))) for line in peer.makefile()] == ["runs", "error", "pid"]


def test_running_out_of_descriptors_stops_nobody(rig):
    rig.start_daemon(under=("prlimit", "--nofile=96"))
    service = rig.start_service()
    service.do("ping 1", "flush")
    with contextlib.ExitStack() as stalled:
        for name in ("agent.sock", "control.sock") * 150:
            with contextlib.suppress(ConnectionError):
                stalled.enter_context(rig.connect(name)).sendall(b"{")
        service.do("ping 10", "fork ping 100")
        assert rig.calls("ping") == 111


def test_label_values_past_the_cap_overflow(rig):
    rig.start_daemon()
    with FakeAgent(rig, labels="tier=web", cgroup="0::/system.slice/shop.service\n") as agent:
        agent.send(*(wire.labels(i, request=str(i), route="/") + wire.sample(labels=i)
                     for i in range(1, 1201)))
    wanted = {"request=7": 1, "request=[overflow]": 200, "route=/": 1200, "tier=web": 1200,
              "unit=shop.service": 1200}
    assert {label: rig.request(command="flat", labels=[label])["samples"] for label in wanted} == wanted


def test_thousands_of_short_children_keep_their_time_and_flood_nothing(rig):
    daemon = rig.start_daemon()
    with FakeAgent(rig) as parent:
        before = descriptors(daemon.pid)
        for _ in range(3000):
            with rig.connect("agent.sock") as peer:
                peer.sendall(wire.hello("fake", parent.token, os.urandom(16))
                             + wire.batch(1, wire.thread(user=10**7), wire.sample(), flags=wire.EXIT))
                peer.recv(24)
    threads = rig.request(command="threads")["threads"]
    assert sum(thread["cpu_seconds"] for thread in threads) == pytest.approx(30) and len(threads) < 2100
    (run,) = rig.request(command="list")["runs"]
    assert run["cpu_seconds"] == 30 and len(run["processes"]) <= 32
    assert descriptors(daemon.pid) <= before + 6


IN_MODULE_1, IN_MODULE_2, LATER = 1 << 48 | 16, 2 << 48 | 16, 63
FROM_A_LATER_AGENT = {
    "metric": (b"", wire.amount(LATER, 10**9, *range(2000))),
    "metric in a sample": (b"", wire.amount(LATER, 10**9, IN_MODULE_1, kind=wire.SAMPLE)),
    "part of a batch": (b"", wire.frame(999, tail=b"later")),
    "frame": (wire.frame(31, tail=b"later"), b""),
    "kind of module": (wire.module("/later", number=2, flags=0, kind=LATER), b""),
    "nothing": (b"", b""),
}


def test_what_a_later_agent_sends_is_skipped_with_a_note(rig):
    rig.start_daemon()
    for name, (frames, parts) in FROM_A_LATER_AGENT.items():
        with FakeAgent(rig, name) as agent:
            agent.peer.sendall(frames)
            agent.send(wire.sample(), parts, wire.amount(wire.CPU, 10**7, IN_MODULE_2))
        answer = rig.request(command="flat", target=name)
        assert answer["total_seconds"] == 0.02, name
        assert {function["name"] for function in answer["functions"]} == {"[made-up]", "[unknown]"}
        assert any("newer than gprofd" in note for note in answer["notes"]) == (name != "nothing"), name


def test_an_amount_counts_by_its_metric_s_subject(rig):
    rig.start_daemon()
    with FakeAgent(rig) as agent:
        agent.send(wire.arc(5), wire.amount(wire.CALLS, 7, IN_MODULE_1 + 16, IN_MODULE_1),
                   wire.amount(wire.WALL, 3 * 10**9, IN_MODULE_1))
    (function,) = rig.request(command="flat", metric="wall")["functions"]
    assert (function["self_seconds"], function["calls"] + function["recursive_calls"]) == (3, 12)
    assert rig.request(command="list")["runs"][0]["cpu_seconds"] == 0


def test_the_daemon_says_what_it_knows_and_shows_notes_on_the_rest(rig):
    rig.start_daemon()
    with rig.connect("agent.sock") as peer:
        peer.sendall(wire.hello("asks", os.urandom(16), os.urandom(16), flags=3))
        metrics, operations, kinds = struct.unpack("32x3Q", peer.recv(56, socket.MSG_WAITALL))
    assert (metrics & 0b1111, operations & 0x1ff, kinds & 1) == (0b1111, 0x1fe, 1)
    first_unknown = metrics.bit_length()
    with FakeAgent(rig) as agent:
        agent.send(wire.note("Known.", first_unknown - 1), wire.note("Unknown.", first_unknown))
    notes = " ".join(rig.request(command="flat", target="fake")["notes"])
    assert "Unknown." in notes and "Known." not in notes


def test_notes_say_what_the_numbers_lack(rig):
    rig.start_daemon()
    now = time.time()
    with FakeAgent(rig, started=now - 10) as agent:
        agent.peer.sendall(wire.module(flags=17))
        agent.send(wire.frame(wire.NOTE, tail=wire.texts("Mind the gap.")), end=now - 4, length=6, rate=1000)
        agent.send(wire.sample(), end=now, length=4, flags=wire.COUNTING | wire.WALL_DENIED)
    notes = " ".join(rig.request(command="flat")["notes"])
    for words in ("Mind the gap.", "allows 250 samples", "counted for 4s of these 10", "waiting time"):
        assert words in notes


def test_a_stopped_process_takes_a_change_when_it_continues(rig):
    service = rig.start_service()
    service.do("ping 1", "flush")
    with suspended(service.pid):
        assert "did not answer" in rig.request(command="pause")["notes"][0]
    assert rig.calls("ping") == 1
    service.do("ping 10")
    assert rig.calls("ping") == 1


def test_counting_for_a_stretch_ends_when_its_client_leaves(rig):
    flags = rig.run("pkg-config", "--variable=count_cflags", "gprof-agent").stdout.split()
    service = rig.start_service(flags=flags)
    service.do("flush")

    def counts():
        before = rig.calls("ping") or 0
        service.do("ping 1", "pong 1")
        return (rig.calls("ping") or 0) > before

    with rig.connect() as peer:
        peer.sendall(b'{"command": "flat", "for": "1h", "count": true, "functions": "pi*"}\n')
        eventually(counts)
    eventually(lambda: not counts())
    assert not rig.calls("pong")
    assert "matches 'absent'" in rig.ctl("count", "on", "--functions", "absent", status=1).stderr


def test_for_reports_its_own_stretch(rig):
    service = rig.start_service()
    service.do("ping 5", "grind 0.2")
    answer = rig.request(command="flat", **{"for": 0.5})
    assert answer["total_seconds"] == about(0) and answer["wall_seconds"] >= 0.5


def test_an_idle_daemon_does_not_wake(rig):
    proc = Path(f"/proc/{rig.start_daemon().pid}")

    def switches():
        return [re.findall(r".*ctxt.*", status.read_text()) for status in proc.glob("task/*/status")]

    def seconds_to_next_timer():
        (timer,) = (fd for fd in proc.glob("fd/*") if "timerfd" in os.path.realpath(fd))
        return int(re.search(r"it_value: \((\d+)", (proc / "fdinfo" / timer.name).read_text())[1])

    def is_asleep():
        before = switches()
        time.sleep(1)
        return seconds_to_next_timer() > 30 and switches() == before

    with FakeAgent(rig):
        eventually(is_asleep)


def test_exit_when_idle_waits_for_the_last_agent(rig):
    daemon = rig.start_daemon("--exit-when-idle", "1500ms")
    with FakeAgent(rig):
        time.sleep(2)
        assert daemon.poll() is None
    assert daemon.wait() == 0 and not (rig.socket_dir / "control.sock").exists()


def test_one_daemon_has_the_sockets_and_the_history(rig):
    rig.start_daemon().stop(signal.SIGKILL)
    rig.start_daemon()
    assert "already running" in rig.run(rig.install.gprofd, "--state-dir", "other", status=1).stderr
    assert "another daemon" in rig.run(rig.install.gprofd, "--socket-dir", "other", status=1).stderr
    assert rig.json("status")["pid"] == rig.daemon_pid()


def test_a_socket_directory_that_others_could_replace_is_refused(rig):
    (rig.dir / "open").mkdir()
    (rig.dir / "open").chmod(0o777)
    (rig.dir / "link").symlink_to("open")
    for path in ("open", "open/inside", "link/inside"):
        assert "not safe" in rig.run(rig.install.gprofd, "--socket-dir", path, status=1).stderr


@pytest.mark.root
def test_users_are_kept_apart_and_the_read_group_only_reads(rig):
    group = grp.getgrgid(1)
    rig.start_daemon("--system", "--read-group", group.gr_name)
    service = rig.start_service(uid=OWNER)
    service.do("ping 5", "flush")
    reader = dict(uid=OTHER, extra_groups=[group.gr_gid])
    assert rig.json("list", uid=OTHER)["runs"] == [] and rig.json("status", uid=OTHER)["names"] == []
    for command in ("flat", "pause", "reset", "detach", "forget"):
        for target in ("service", service.pid, "@1"):
            assert "there is no" in rig.ctl(command, target, status=1, uid=OTHER).stderr.lower()
        if command != "flat":
            assert "only read" in rig.ctl(command, "@1", status=1, **reader).stderr
    rig.ctl("flat", "--for", "1s", "--count", status=1, **reader)
    rig.ctl("shutdown", status=1, **reader)
    rig.ctl("pause", "service")
    assert rig.calls("ping", **reader) == rig.calls("ping", uid=OWNER) == 5


@pytest.mark.root
def test_a_per_user_daemon_admits_another_user_only_with_a_token(rig):
    daemon = rig.start_daemon()
    program = rig.compile("service.c", "-pg")
    preload = {"LD_PRELOAD": rig.install.prefix / "lib/libgprof-agent.so", "GPROFD_GMON": 0}
    rig.run(program, input="ping 1\n", uid=OTHER, env=preload)
    rig.profile("setpriv", f"--reuid={OTHER}", program, input="ping 20\n")
    assert (rig.calls("ping"), len(rig.json("list")["runs"])) == (20, 1)
    assert "serves only" in daemon.log
    rig.ctl("list", status=1, uid=OTHER)


@pytest.mark.root
def test_one_user_cannot_take_every_connection(rig):
    daemon = rig.start_daemon("--system", under=("prlimit", "--nofile=128"))
    agents = []
    with pytest.raises((ConnectionError, struct.error)):
        for _ in range(64):
            agents.append(FakeAgent(rig))
    assert "the most allowed" in daemon.log
    rig.start_service(uid=OWNER).do("ping 3")
    assert rig.calls("ping", uid=OWNER) == 3
