"""A program in a container that shares only the socket directory and the agent with its host."""

import re
import shutil

import pytest

from harness import Service, about, is_running

pytestmark = pytest.mark.root

ENV = "/usr/bin/env"
ENTER = f"""
mount --bind "$GPROFD_SOCKET_DIR" image/run/gprofd -o ro
mount --bind "$AGENT" image/agent.so -o ro
mount -t proc proc image/proc
exec chroot --userspec="$OWNER" image {ENV} -i LD_PRELOAD=/agent.so GPROFD_GMON=0 /app/boxed
"""


def make_image(rig):
    """The program and its libraries. The program's path exists only inside."""
    image = rig.dir / "image"
    for folder in ("app", "proc", "run/gprofd"):
        (image / folder).mkdir(parents=True)
    (image / "agent.so").touch()
    program = rig.compile("service.c", "-pg").rename(image / "app/boxed")
    for path in re.findall(r"/\S+(?= \()", rig.run("ldd", program, ENV).stdout) + [ENV]:
        copy = image / path.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)


def start_container(rig, uid=0):
    return Service(rig.start("unshare", "--mount", "--pid", "--net", "--fork", "sh", "-ec", ENTER,
                             env={"AGENT": rig.install.agent, "OWNER": f"{uid}:{uid}"}))


@pytest.mark.parametrize("uid", [0, 61700])
def test_a_container_is_profiled_by_name_and_by_host_pid(rig, uid):
    make_image(rig)
    rig.start_daemon("--system")
    service = start_container(rig, uid)
    service.do("ping 42", "thread worker grind 0.3", "flush")

    run, = rig.json("list", uid=uid)["runs"]
    process, = run["processes"]
    assert process["executable"] == "/app/boxed"
    assert process["pid"] > 1 and is_running(process["pid"])
    for target in ("boxed", process["pid"]):
        functions = rig.functions(target)
        assert functions["ping"]["calls"] == 42
        assert functions["grind"]["self_seconds"] == about(0.3)
    service.finish()


def test_two_containers_that_are_both_pid_1_stay_apart_across_a_restart(rig):
    make_image(rig)
    daemon = rig.start_daemon("--system")
    first, second = start_container(rig), start_container(rig)
    first.do("ping 1", "flush")
    second.do("ping 20", "flush")
    assert daemon.stop() == 0
    rig.start_daemon("--system")
    first.do("ping 1", "flush")
    second.do("ping 20", "flush")

    runs = rig.json("list")["runs"]
    assert sorted(rig.calls("ping", f"@{run['id']}") for run in runs) == [2, 40]
