"""gprofctl attach refuses a process that it cannot profile, changes nothing, and names the cure.

Missing permissions and seccomp are in test_attach_confined.py, and Yama is in tests/vm/attach.sh.
"""

import re
import shutil
from pathlib import Path

import pytest

from harness import Service, eventually, is_running
from harness.attaching import assert_refused, status_field, thread_count


def start_service(rig, *flags, **options):
    return Service(rig.start(rig.compile("service.c", *flags, **options)))


def test_a_static_program_is_refused(rig):
    service = start_service(rig, "-static")
    assert_refused(rig, service.pid, "statically linked", "pkg-config")
    service.finish()
    assert f"no process {service.pid}" in rig.ctl("attach", service.pid, status=1).stderr


def test_a_traced_process_is_refused(rig):
    service = start_service(rig)
    assert "gprofctl attach" in rig.ctl("doctor", service.pid).stdout
    tracer = rig.start("strace", "-o", "/dev/null", "-p", service.pid)
    eventually(lambda: status_field(service.pid, "TracerPid") != "0")
    assert_refused(rig, service.pid, f"traced by process {tracer.pid}")


def test_an_agent_of_another_version_is_never_joined_by_ours(rig):
    other = rig.compile("hazards/plugin.c", "-shared", "-fPIC", "-Wl,-soname,libgprof-agent.so.0")
    service = Service(rig.start(rig.compile("service.c"), env={"LD_PRELOAD": other}))
    assert_refused(rig, service.pid, "another version")


def test_the_daemon_is_refused(rig):
    daemon = rig.start_daemon()
    assert "keeps the agent out" in rig.ctl("attach", daemon.pid, status=1).stderr
    assert is_running(daemon.pid)


def test_a_program_with_another_libc_is_refused(rig):
    service = start_service(rig, compiler="musl-gcc")
    assert_refused(rig, service.pid, "uses musl", "against glibc")
    service.finish()


def test_a_glibc_that_is_older_than_the_agents_is_refused(rig):
    """The agent is made to ask for a glibc that is yet to come."""
    prefix = Path(shutil.copytree(rig.install.prefix, rig.dir / "prefix", symlinks=True))
    agent = prefix / "lib/libgprof-agent.so.0"
    agent.write_bytes(re.sub(rb"GLIBC_2\.\d\d\0", b"GLIBC_2.99\0", agent.read_bytes()))
    service = start_service(rig)
    refusal = rig.run(prefix / "bin/gprofctl", "attach", service.pid, status=1).stderr
    assert "glibc is too old" in refusal and "needs 2.99" in refusal and "install.md" in refusal
    assert thread_count(service.pid) == 1


@pytest.mark.root
def test_a_process_with_a_shadow_stack_is_refused(rig):
    """Few machines have them, so gprofctl is shown the status that the kernel would give."""
    service = start_service(rig)
    status = Path(f"/proc/{service.pid}/task/{service.pid}/status")
    plain = re.sub(r"x86_Thread_features.*\n", "", status.read_text())
    (rig.dir / "status").write_text(plain + "x86_Thread_features:\tshstk \n")
    refusal = rig.run("unshare", "--mount", "sh", "-c", f'mount --bind status {status} && exec "$0" "$@"',
                      rig.install.gprofctl, "attach", service.pid, status=1).stderr
    assert "shadow stack" in refusal and "gprofctl run" in refusal
    assert thread_count(service.pid) == 1
