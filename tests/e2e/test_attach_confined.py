"""gprofctl attach reaches processes where services really run, and respects their sandboxes."""

import os
from pathlib import Path

import pytest

from harness import Service, about, eventually
from harness.attaching import assert_refused, latest_pids, status_field, thread_count, wait_for_agent_to_leave

NOBODY = 65534
PRIVATE_TMP = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /tmp && exec "$0" "$@"')
CONTAINER = ("unshare", "--net", "--pid", "--fork", "--mount-proc", *PRIVATE_TMP[1:])

pytestmark = pytest.mark.root


def start_confined(rig, *how, under=(), **options):
    """Its program is in /tmp, so some can reach that only through their working directory."""
    rig.compile("attach/confined.c")
    service = Service(rig.start(*under, "./confined", *how, **options))
    if "--fork" in under:
        service.pid = int(Path(f"/proc/{service.pid}/task/{service.pid}/children").read_text())
    return service


def assert_is_profiled(rig, service, **options):
    service.do("grind 0.1", "fork grind 0.1")
    assert rig.functions(**options)["grind"]["self_seconds"] == about(0.2)
    assert service.pid in latest_pids(rig, **options)


@pytest.mark.parametrize("how, options", [
    pytest.param((), {"uid": NOBODY}, id="another user"),
    pytest.param(("nobody",), {}, id="dropped root"),
    pytest.param((), {"under": PRIVATE_TMP}, id="private tmp"),
    pytest.param(("thread", "chroot", "nobody"), {}, id="chroot"),
    pytest.param(("thread", "nobody"), {"under": CONTAINER}, id="container"),
    pytest.param((), {"under": ("unshare", "--map-root-user", *CONTAINER[1:]), "uid": NOBODY}, id="rootless"),
    pytest.param(("no-reboot",), {}, id="harmless filter"),
])
def test_root_attaches_to_a_confined_process(rig, how, options):
    service = start_confined(rig, *how, **options)
    rig.ctl("attach", service.pid)
    assert_is_profiled(rig, service)
    tasks = os.listdir(f"/proc/{service.pid}/task")
    assert len({status_field(task, "Uid") for task in tasks}) == 1
    seen = {thread["tid"] for thread in rig.json("threads", service.pid)["threads"]} - {0}
    assert len(seen) == len(tasks) - 1
    rig.ctl("detach")
    wait_for_agent_to_leave(service.pid, len(tasks) - 1)
    service.finish()


def test_a_user_attaches_to_their_own_rootless_container(rig):
    os.chown(rig.dir, NOBODY, NOBODY)
    service = start_confined(rig, under=("unshare", "--map-root-user", *CONTAINER[1:]), uid=NOBODY)
    rig.ctl("attach", service.pid, uid=NOBODY)
    assert_is_profiled(rig, service, uid=NOBODY)


def test_a_replaced_library_keeps_its_names(rig):
    library = rig.compile("service.c", "-shared", "-fPIC", name="libservice.so")
    (rig.dir / "empty.c").write_text("")
    service = Service(rig.start(rig.compile("empty.c", library), uid=NOBODY))
    library.unlink()
    rig.ctl("attach", service.pid)
    assert_is_profiled(rig, service)


def test_an_agent_in_another_network_leaves_with_its_daemon(rig):
    daemon = rig.start_daemon()
    service = start_confined(rig, under=CONTAINER)
    rig.ctl("attach", service.pid)
    daemon.stop()
    wait_for_agent_to_leave(service.pid)
    rig.ctl("attach", "--name", "again", service.pid)
    service.do("grind 0.1")
    assert rig.functions("again")["grind"]["self_seconds"] == about(0.1)


def test_the_daemon_gives_up_a_lent_socket_when_the_run_ends(rig):
    service = start_confined(rig, under=CONTAINER)
    sockets = Path(f"/proc/{service.pid}/net/unix")
    rig.ctl("attach", service.pid)
    assert "@gprofd:" in sockets.read_text()
    rig.ctl("detach")
    eventually(lambda: "@gprofd:" not in sockets.read_text(), "the socket to be closed")


def test_the_run_belongs_to_whoever_attached(rig):
    rig.start_daemon("--system")
    service = start_confined(rig, uid=NOBODY)
    rig.ctl("attach", service.pid)
    assert (len(rig.json("list")["runs"]), rig.json("list", uid=NOBODY)["runs"]) == (1, [])


def test_without_permission_the_cause_is_named(rig):
    rig.start_daemon("--system")
    service = start_confined(rig, "nobody")
    assert_refused(rig, service.pid, "another user", "sudo", uid=NOBODY - 1)
    assert_refused(rig, service.pid, "changed its user", "sudo", uid=NOBODY)
    refusal = rig.run("setpriv", "--bounding-set=-sys_ptrace", rig.install.gprofctl, "attach", service.pid,
                      status=1).stderr
    assert "--cap-add SYS_PTRACE" in refusal


def test_a_filter_that_would_kill_is_a_reason_to_refuse(rig):
    service = start_confined(rig, "no-timers")
    assert_refused(rig, service.pid, "seccomp filter may kill it", "--ignore-seccomp")
    service.do("ping 1")
    service.finish()


def test_a_filter_that_cannot_be_read_takes_insisting(rig):
    os.chown(rig.dir, NOBODY, NOBODY)
    service = start_confined(rig, "no-reboot", uid=NOBODY)
    assert_refused(rig, service.pid, "might kill it", "--ignore-seccomp", uid=NOBODY)
    rig.ctl("attach", "--ignore-seccomp", service.pid, uid=NOBODY)
    assert thread_count(service.pid) == 2
    assert_is_profiled(rig, service, uid=NOBODY)
