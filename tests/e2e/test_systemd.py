"""The installed units: what systemd thinks of them, and whether the programs live within them."""

import os
import re
import shlex
import socket

import pytest

from harness import Service, about, eventually

DAEMON_UID = 61710
USER_UID = 61711


def unit_path(rig, name):
    return rig.install.prefix / "lib/systemd/system" / name


def values(path, key):
    return re.findall(rf"^{key}=(.*)$", path.read_text(), re.MULTILINE)


def system_calls(rig, name):
    if not name.startswith("@"):
        return {name}
    members = re.findall(r"^ +([@\w-]+)$", rig.run("systemd-analyze", "syscall-filter", name).stdout, re.M)
    return set().union(*(system_calls(rig, member) for member in members))


def allowed_by(rig, filters):
    allowed = set()
    for line in filters:
        named = set().union(*(system_calls(rig, name) for name in line.lstrip("~").split()))
        allowed = allowed - named if line.startswith("~") else allowed | named
    return allowed


def traced_calls(path):
    return set(re.findall(r"^\d+ +(\w+)\(", path.read_text(errors="replace"), re.MULTILINE))


def exercise(rig, service, **options):
    service.do("ping 12", "thread worker grind 0.2", "fork pong 1", "flush")
    functions = rig.functions("service", **options)
    assert functions["ping"]["calls"] == 12
    assert functions["grind"]["total_seconds"] == about(0.2, 0.3)  # strace slows its clock_gettime
    rig.ctl("set", "service", "--wall", "on", **options)
    service.do("nap 0.2")
    rig.ctl("annotate", "service", "--json", **options)


def test_systemd_accepts_the_units_and_the_drop_in(rig):
    (rig.dir / "app.service").write_text("[Service]\nExecStart=/bin/true\n")
    (rig.dir / "app.service.d").mkdir()
    drop_in = (rig.install.prefix / "share/gprofd/profile.conf").read_text()
    (rig.dir / "app.service.d/profile.conf").write_text(re.sub(r"^#(?=\w+=)", "", drop_in, flags=re.M))
    units = sorted(unit_path(rig, "").iterdir())
    assert [unit.name for unit in units] == ["gprofd-agent.socket", "gprofd.service", "gprofd.socket"]

    complaints = rig.run("systemd-analyze", "verify", "--man=no", *units, rig.dir / "app.service").stderr
    assert not [line for line in complaints.splitlines() if "gprofd" in line or "app.service" in line]


def test_the_sandbox_scores_two_or_lower(rig):
    service = unit_path(rig, "gprofd.service")
    rig.run("systemd-analyze", "security", "--offline=true", "--threshold=20", service)


def activate_as_the_units_say(rig, notify_path):
    """As near to systemd as a test can be: root's sockets, another user, and the unit's command line."""
    def moved(text):
        return text.replace("/run/gprofd", str(rig.socket_dir))

    service = unit_path(rig, "gprofd.service")
    listeners = [f"--listen={moved(address)}" for name in values(service, "Sockets")[0].split()
                 for address in values(unit_path(rig, name), "ListenStream")]
    arguments = shlex.split(moved(values(service, "ExecStart")[0]))[1:]
    rig.socket_dir.mkdir()
    rig.state_dir.mkdir(0o700)
    os.chown(rig.state_dir, DAEMON_UID, DAEMON_UID)
    for command in values(service, "ExecStartPre"):
        rig.run(*shlex.split(moved(command.lstrip("-+")).replace("%S/gprofd", str(rig.state_dir))))
    daemon = rig.start(
        "systemd-socket-activate", *listeners, f"--setenv=STATE_DIRECTORY={rig.state_dir}",
        f"--setenv=NOTIFY_SOCKET={notify_path}", "--setenv=WATCHDOG_USEC=400000", "--",
        "setpriv", f"--reuid={DAEMON_UID}", f"--regid={DAEMON_UID}", "--clear-groups", "--no-new-privs",
        "strace", "--daemonize", "--follow-forks", "--output", rig.state_dir / "trace",
        rig.install.gprofd, *arguments)
    eventually(lambda: daemon.log.count("Listening on") == len(listeners), "the sockets")
    for path in rig.socket_dir.glob("*.sock"):
        path.chmod(int(values(unit_path(rig, "gprofd.socket"), "SocketMode")[0], 8))
    return daemon


@pytest.mark.root
def test_the_daemon_is_activated_and_works_within_its_system_call_filter(rig):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.settimeout(60)
        manager.bind(str(rig.dir / "notify"))
        (rig.dir / "notify").chmod(0o666)
        daemon = activate_as_the_units_say(rig, rig.dir / "notify")
        service = rig.start_service(uid=USER_UID)
        assert b"READY=1" in manager.recv(4096)
        eventually(lambda: b"WATCHDOG=1" in manager.recv(4096), "the watchdog")
    exercise(rig, service, uid=USER_UID)
    service.finish()

    assert daemon.stop() == 0
    assert sorted(os.listdir(rig.socket_dir)) == ["agent.sock", "control.sock", "spool"]
    assert (rig.socket_dir / "spool").stat().st_mode & 0o7777 == 0o1733
    used = traced_calls(rig.state_dir / "trace")
    assert "recvmsg" in used
    assert not used - allowed_by(rig, values(unit_path(rig, "gprofd.service"), "SystemCallFilter"))


def test_the_drop_in_profiles_a_service_within_a_usual_system_call_filter(rig):
    rig.start_daemon()
    settings = [line.replace("%N", "service").replace("/run/gprofd", str(rig.socket_dir))
                for line in values(rig.install.prefix / "share/gprofd/profile.conf", "Environment")]
    program = rig.compile("service.c", "-pg")
    service = Service(rig.start("strace", "--follow-forks", "--output=trace", "env", *settings, program))
    exercise(rig, service)
    service.finish()

    used = traced_calls(rig.dir / "trace")
    assert "timer_create" in used
    assert not used - allowed_by(rig, ["@system-service", "~@privileged @resources"])
    assert not (rig.dir / "gmon.out").exists()
