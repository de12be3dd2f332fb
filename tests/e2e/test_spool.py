"""Processes that end while the daemon is absent or stopped."""

import os
import resource
import signal
import struct
import time
from datetime import datetime

import pytest

from harness import Service, eventually, suspended, wire

DAEMON_UID, USER_UID, OTHER_UID = 61720, 61721, 61722


def preloaded(rig):
    return {"LD_PRELOAD": rig.install.agent, "GPROFD_GMON": "0"}


def run_service(rig, *commands, **options):
    rig.run(rig.dir / "service", input="\n".join(commands), env=preloaded(rig), **options)


def spooled(rig):
    return [path for path in (rig.socket_dir / "spool").iterdir() if path.suffix in (".ready", ".taken")]


def leave_file(rig, name, *frames):
    (rig.socket_dir / "spool" / name).write_bytes(struct.pack("IIQ", 0x6c707367, 0, 0) + b"".join(frames))


def greeting(name):
    return wire.hello(name, os.urandom(16), os.urandom(16)) + wire.module()


def seconds(stamp):
    return datetime.fromisoformat(stamp).timestamp()


def away_notes(rig, *arguments):
    return [note for note in rig.json("flat", *arguments)["notes"] if "was away" in note]


@pytest.fixture
def gap(rig):
    """A daemon has been here, and has seen no program."""
    rig.compile("service.c", "-pg")
    assert rig.start_daemon().stop() == 0


def test_a_run_that_lives_and_dies_in_the_gap_has_its_calls_names_and_times(rig, gap):
    began = time.time()
    run_service(rig, "ping 12", "fork pong 5")
    ended = time.time()
    assert [path.stat().st_mode & 0o777 for path in spooled(rig)] == [0o600] * 2
    rig.start_daemon()
    rows = rig.functions("service")
    assert (rows["ping"]["calls"], rows["pong"]["calls"]) == (12, 5)
    (run,) = rig.request(command="list")["runs"]
    assert began <= seconds(run["started"]) <= seconds(run["ended"]) <= ended
    eventually(lambda: not spooled(rig), "the files to go")


def test_execs_that_fail_and_succeed_in_the_gap_count_once(rig, gap):
    script = "shopt -s execfail; exec ./service.missing; exec ./service"
    (rig.dir / "service.missing").write_text("#!/missing\n")
    (rig.dir / "service.missing").chmod(0o755)
    rig.run("bash", "-c", script, input="ping 3", env=preloaded(rig))
    assert len(spooled(rig)) == 2
    rig.start_daemon()
    assert rig.calls("ping", "bash") == 3


def test_a_file_that_comes_again_is_counted_once(rig, gap):
    run_service(rig, "ping 7")
    (path,) = spooled(rig)
    content = path.read_bytes()
    daemon = rig.start_daemon()
    eventually(lambda: not spooled(rig), "the file to be stored")
    daemon.stop(signal.SIGKILL)
    path.with_suffix(".taken").write_bytes(content)  # as if it was killed just before removing it
    rig.start_daemon()
    assert rig.calls("ping", "service") == 7


def test_what_a_killed_daemon_had_not_stored_is_left_again(rig):
    daemon = rig.start_daemon()
    service = rig.start_service()
    service.do("ping 40", "flush")
    daemon.stop(signal.SIGKILL)
    service.do("ping 2")
    service.finish()
    rig.start_daemon()
    assert rig.calls("ping", "service") == 42
    assert "killed" in away_notes(rig, "service")[0]


def test_only_reports_over_an_absence_mention_it(rig):
    daemon = rig.start_daemon()
    before = rig.start_service("--name", "before")
    before.finish()
    victim = rig.start_service("--name", "victim")
    victim.do("flush")
    daemon.stop()
    victim.do("ping 5")
    victim.child.stop(signal.SIGKILL)
    rig.start_daemon().stop()
    rig.start_daemon()
    rig.start_service("--name", "after").do("flush")
    assert [len(away_notes(rig, name)) for name in ("before", "victim", "after")] == [0, 1, 0]


def test_no_daemon_means_no_litter(rig):
    rig.compile("service.c", "-pg")
    run_service(rig, "ping 1")
    assert not rig.socket_dir.exists()
    rig.socket_dir.mkdir()
    run_service(rig, "ping 1")
    assert not list(rig.socket_dir.iterdir())
    rig.start_daemon().stop()
    os.utime(rig.socket_dir / "spool/alive", (0, time.time() - 25 * 3600))
    run_service(rig, "ping 1")
    assert os.listdir(rig.socket_dir / "spool") == ["alive"]


def test_a_full_or_listable_spool_and_a_file_size_limit_are_respected(rig, gap):
    run_service(rig, "ping 1", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    (rig.socket_dir / "spool").chmod(0o755)
    run_service(rig, "ping 1")
    (rig.socket_dir / "spool").chmod(0o700)
    (rig.socket_dir / f"spool/{os.geteuid()}.usage").write_bytes(bytes((64 << 20) // 4096))
    run_service(rig, "ping 1")
    assert not spooled(rig)


def test_bad_files_are_removed_and_cost_only_themselves(rig, gap):
    spool = rig.socket_dir / "spool"
    (spool / "1.ready").write_bytes(b"not a file of an agent's")
    os.mkfifo(spool / "2.ready")
    (spool / "3.ready").mkdir()
    leave_file(rig, "4.ready", greeting("huge"))
    os.truncate(spool / "4.ready", 1 << 30)
    good = wire.batch(1, wire.thread(), wire.sample(count=9), flags=wire.EXIT)
    leave_file(rig, "5.ready", greeting("cut"), good, wire.batch(2, wire.sample(count=100))[:-8])
    daemon = rig.start_daemon()
    assert [run["name"] for run in rig.json("list")["runs"]] == ["cut"]
    assert rig.json("flat", "cut")["total_seconds"] == pytest.approx(0.09)
    eventually(lambda: not spooled(rig), "the files to go")
    assert daemon.log.count("removed a file") == 4 and "cut short" in daemon.log


def test_a_stopped_daemon_delays_one_exit_and_loses_none(rig):
    daemon = rig.start_daemon()
    rig.compile("service.c", "-pg")
    with suspended(daemon.pid):
        service = Service(rig.start(rig.dir / "service", env=preloaded(rig)))
        service.do("fork pong 1")
        began = time.monotonic()
        service.do(*["fork pong 1"] * 50)
        assert time.monotonic() - began < 50 * 0.4 / 2  # half of what waiting for greetings would take
        service.finish()
        ended = time.time()
    assert rig.calls("pong", "service") == 51
    assert seconds(rig.request(command="list")["runs"][0]["ended"]) <= ended


def test_a_run_that_is_killed_while_the_daemon_is_stopped_does_not_last_until_it_resumes(rig):
    daemon = rig.start_daemon()
    service = rig.start_service()
    service.do("flush")
    with suspended(daemon.pid):
        service.child.stop(signal.SIGKILL)
        ended = time.time()
    assert seconds(rig.request(command="list")["runs"][0]["ended"]) <= ended


@pytest.mark.root
def test_a_system_daemon_takes_each_users_files_and_others_cannot_find_them(rig):
    rig.compile("service.c", "-pg")
    for folder in (rig.socket_dir, rig.state_dir):
        folder.mkdir()
        os.chown(folder, DAEMON_UID, DAEMON_UID)
    rig.start_daemon("--system", uid=DAEMON_UID).stop()
    run_service(rig, "ping 6", uid=USER_UID, umask=0o077)
    assert rig.run("ls", rig.socket_dir / "spool", uid=OTHER_UID, status=None).returncode != 0
    rig.start_daemon("--system", uid=DAEMON_UID)
    assert rig.calls("ping", "service", uid=USER_UID) == 6
    assert rig.json("list", uid=OTHER_UID)["runs"] == []


@pytest.mark.root
def test_a_module_that_the_user_cannot_read_is_not_opened_for_them(rig):
    secret = rig.compile("service.c", "-pg")
    secret.chmod(0o700)
    status = secret.stat()
    identity = struct.pack("IIQQQqII64s", 1, 1, status.st_dev, status.st_ino, status.st_size,
                           status.st_mtime_ns, 0, 0, b"")
    rig.start_daemon("--system")
    for name, uid in (("user", USER_UID), ("root", 0)):
        leave_file(rig, "1.partial", wire.hello(name, os.urandom(16), os.urandom(16)),
                   wire.frame(wire.MODULE, identity, wire.texts(secret)),
                   wire.batch(1, wire.thread(), wire.sample(), flags=wire.EXIT))
        os.chown(rig.socket_dir / "spool/1.partial", uid, uid)
        os.rename(rig.socket_dir / "spool/1.partial", rig.socket_dir / "spool/1.ready")
        assert any("no copy" in note for note in rig.json("flat", name)["notes"]) == (name == "user")


def test_restarts_amid_exits_lose_nothing(rig):
    daemon = rig.start_daemon()
    service = rig.start_service()
    forks = 0
    for _ in range(5):
        service.child.write_line("\n".join(["fork pong 1"] * 100))
        assert service.child.read_line() == "ok"
        assert daemon.stop() == 0
        daemon = rig.start_daemon()
        assert {service.child.read_line() for _ in range(99)} == {"ok"}
        forks += 100
    assert rig.calls("pong", "service") == forks


def test_a_run_that_is_older_than_the_history_says_so(rig):
    rig.compile("service.c", "-pg")
    service = Service(rig.start(rig.dir / "service", env=preloaded(rig)))
    service.do("fork pong 1")
    rig.start_daemon()
    service.do("flush")
    assert any("This history began" in note for note in rig.json("flat", "service")["notes"])
