"""A daemon whose sockets are deleted under it, and clients that cannot reach it."""

import shutil

import pytest

from harness import eventually, suspend, suspended

DAMAGES = {
    "the directory": shutil.rmtree,
    "control.sock": lambda path: (path / "control.sock").unlink(),
    "agent.sock": lambda path: (path / "agent.sock").unlink(),
    "the lock": lambda path: (path / "gprofd.lock").unlink(),
    "a rename": lambda path: path.rename(path.with_name("elsewhere")),
    "its parent": lambda path: path.parent.rename(path.parent.with_name("other")),
}


def test_it_listens_again_whatever_is_deleted(rig):
    rig.socket_dir = rig.dir / "parent/sock"
    rig.env["GPROFD_SOCKET_DIR"] = str(rig.socket_dir)
    daemon = rig.start_daemon()
    service = rig.start_service()
    for count, (what, damage) in enumerate(DAMAGES.items(), 1):
        with suspended(daemon.pid):  # or it might repair a half of the damage
            damage(rig.socket_dir)
        eventually(lambda: daemon.log.count("listening there again") == count, f"the repair of {what}")
        assert rig.daemon_pid() == daemon.pid
        rig.connect("agent.sock").close()
        service.do("fork ping 1")
        assert rig.calls("ping") == count
    assert rig.socket_dir.stat().st_mode & 0o777 == 0o711
    assert (rig.socket_dir / "control.sock").stat().st_mode & 0o777 == 0o600


def test_a_command_waits_for_that_and_starts_no_second_daemon(rig):
    rig.start_service().do("ping 3", "flush")
    pid = rig.daemon_pid()
    with suspended(pid):
        shutil.rmtree(rig.socket_dir)
    assert rig.calls("ping") == 3 and rig.daemon_pid() == pid
    eventually(lambda: "listening there again" in (rig.socket_dir / "gprofd.log").read_text())


def test_a_directory_that_is_not_safe_is_not_used_until_it_is(rig):
    daemon = rig.start_daemon()
    with suspended(daemon.pid):
        shutil.rmtree(rig.socket_dir)
        rig.socket_dir.mkdir()
        rig.socket_dir.chmod(0o777)
    eventually(lambda: "not safe" in daemon.log)
    assert not list(rig.socket_dir.glob("*.sock"))
    refusal = rig.ctl("status", status=1).stderr
    assert "not safe" in refusal and f"pid {daemon.pid}" in refusal
    rig.socket_dir.chmod(0o700)
    eventually(lambda: rig.daemon_pid() == daemon.pid)


@pytest.mark.parametrize("what", ["the directory", "control.sock"])
def test_every_command_names_a_daemon_that_it_cannot_reach(rig, what):
    daemon = rig.start_daemon()
    suspend(daemon.pid)
    DAMAGES[what](rig.socket_dir)
    for command in ("status", "list", "flat", "pause", "shutdown"):
        assert f"(pid {daemon.pid}) is stopped" in rig.ctl(command, status=1).stderr
    assert str(daemon.pid) in rig.ctl("doctor").stdout
    assert f"pid {daemon.pid}" in rig.profile("true").stderr


def test_a_stopped_daemon_is_named_without_the_wait_that_a_report_gets(rig):
    daemon = rig.start_daemon()
    suspend(daemon.pid)
    assert f"(pid {daemon.pid}) is stopped" in rig.ctl("flat", status=1, timeout=30).stderr


def test_it_hands_its_agents_to_a_daemon_that_took_its_place(rig):
    first = rig.start_daemon()
    service = rig.start_service()
    service.do("flush")
    with suspended(first.pid):
        shutil.rmtree(rig.socket_dir)
        second = rig.start_daemon("--state-dir", "other")
    assert first.wait() == 1 and "has taken their place" in first.log
    service.do("ping 3", "flush")
    assert rig.daemon_pid() == second.pid and rig.calls("ping") == 3
