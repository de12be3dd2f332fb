"""What gprofctl doctor says about a machine, a program and a process."""

import os
import re
import shutil

import pytest

from harness import Service, eventually


def doctor(rig, *arguments, **options):
    """The findings by label, and the whole text under "all"."""
    text = rig.ctl("doctor", *arguments, **options).stdout
    return {"all": text, **dict(re.findall(r"^(\w+): +(.*)", text, re.MULTILINE))}


def start_plain(rig, *prefix, **options):
    return Service(rig.start(*prefix, rig.compile("service.c"), **options))


def test_the_machine_and_no_daemon_is_started(rig):
    found = doctor(rig)
    assert "Not running" in found["Daemon"] and rig.daemon_pid() is None
    assert os.path.samefile(found["Agent"], rig.install.agent)
    assert re.search(r"up to (100|250|300|1000) Hz", found["Rate"])
    daemon = rig.start_daemon()
    assert f"pid {daemon.pid}" in doctor(rig)["Daemon"]


def test_what_a_build_gives_and_how_to_get_more(rig):
    bare = doctor(rig, rig.compile("service.c", "-s"))
    assert bare["Profile"].startswith("Yes")
    assert bare["Calls"].startswith("Exact, as it is built")
    assert "stripped" in bare["Names"] and "-g" in bare["Lines"] and "--time" in bare["Latency"]
    assert re.search(r"^all +yes +on request +/.*/libc\.so\.6$", bare["all"], re.MULTILINE)

    full = doctor(rig, rig.compile("service.c", "-pg"))
    assert full["Calls"].startswith("Exact") and "stripped" not in full["Names"]
    assert full["Lines"].startswith("With their time")
    for linker in ("bfd", "lld"):
        program = rig.compile("service.c", "-fpatchable-function-entry=18,16", f"-fuse-ld={linker}")
        assert re.match(r"Exact, for [1-9]\d* patchable", doctor(rig, program)["Calls"])


def test_whose_heap_is_seen(rig):
    assert "from glibc's malloc, after run --heap" in doctor(rig, rig.compile("service.c"))["Heap"]
    assert "built into it is not seen" in doctor(rig, "true")["Heap"]
    assert "its own allocator" in doctor(rig, rig.compile("heap/own_allocator.c", "-fno-builtin"))["Heap"]
    assert "libjemalloc.so.2" in doctor(rig, "redis-server")["Heap"]
    service = rig.start_service(env={"LD_PRELOAD": "libmimalloc.so.2"})
    assert "libmimalloc.so.2" in doctor(rig, service.pid)["Heap"]


def test_a_static_program_also_as_an_interpreter(rig):
    program = rig.compile("service.c", "-static")
    script = rig.dir / "script"
    script.write_text("#!/usr/bin/env -S A=b service --flag\n")
    script.chmod(0o755)
    for operand in (program, "service", script):
        found = doctor(rig, operand, env={"PATH": rig.dir})
        assert "statically linked" in found["Profile"] and "pkg-config --static" in found["Profile"]
    assert "statically linked" in doctor(rig, Service(rig.start(program)).pid)["Cause"]

    flags = rig.run("pkg-config", "--static", "--libs", "gprof-agent").stdout.split()
    linked = rig.compile("service.c", "-static", "-s", *flags)
    assert "linked with the agent" in doctor(rig, linked)["Profile"]


def test_a_program_for_another_cpu(rig):
    program = rig.compile("service.c")
    content = bytearray(program.read_bytes())
    content[18:20] = (243).to_bytes(2, "little")
    program.write_bytes(content)
    assert "RISC-V" in doctor(rig, program)["Profile"]


@pytest.mark.root
def test_setuid_and_capabilities(rig):
    program = rig.compile("service.c")
    os.chown(program, 61001, 61001)
    program.chmod(0o4755)
    assert re.match("None.*setuid", doctor(rig, program, uid=61002)["Profile"])
    assert "setuid" in doctor(rig, program, uid=61001)["Warning"]
    assert "gained privileges" in doctor(rig, Service(rig.start(program, uid=61002)).pid)["Cause"]

    program = rig.compile("service.c")
    rig.run("setcap", "cap_net_bind_service=p", program)
    assert "capabilities" in doctor(rig, program, uid=61002)["Profile"]


def test_what_does_not_exist_is_an_error(rig):
    for operand in ("./absent", "absent-command", "99999999", "9" * 30):
        assert operand in rig.ctl("doctor", operand, status=1).stderr


def test_a_listed_process(rig):
    service = rig.start_service()
    eventually(lambda: doctor(rig, service.pid)["Listed"].startswith("Yes"))


def test_a_process_without_the_agent(rig):
    program = shutil.copy(rig.compile("service.c"), rig.dir / "it's here")
    found = doctor(rig, Service(rig.start(program)).pid)
    assert found["Listed"] == "No." and "without the agent" in found["Cause"]
    if "systemctl" not in found["all"]:  # The tests may themselves run in a service.
        assert f"gprofctl run -- '{rig.dir}/it'\\''s here'" in found["all"]


def test_a_process_with_the_agent(rig):
    def wait_for_cause(words, **variables):
        """The agent's thread may not have started yet."""
        service = start_plain(rig, env={"LD_PRELOAD": rig.install.agent, **variables})
        eventually(lambda: words in doctor(rig, service.pid)["Cause"], words)

    wait_for_cause("waiting for a daemon")
    rig.start_daemon()
    wait_for_cause("GPROFD_DISABLE", GPROFD_DISABLE="1")
    wait_for_cause("does not exist", LD_PRELOAD=rig.dir / "libgprof-agent.so")
    wait_for_cause(str(rig.dir / "elsewhere"), GPROFD_SOCKET_DIR=rig.dir / "elsewhere")


@pytest.mark.root
def test_another_users_process(rig):
    assert "as root" in doctor(rig, start_plain(rig).pid, uid=61002)["Cause"]


def hiding(directory):
    """A prefix for a command that is to see an empty folder there."""
    return "unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {directory} && exec "$@"', "sh"


@pytest.mark.root
def test_a_hidden_socket_directory_gets_mounts_and_a_service_a_drop_in(rig):
    rig.start_daemon()
    service = start_plain(rig, *hiding(rig.socket_dir), "env", f"LD_PRELOAD={rig.install.agent}")

    def in_group(path):
        """Shows doctor, in a mount namespace of its own, the process as a member of that cgroup."""
        (rig.dir / "cgroup").write_text(f"0::{path}\n")
        script = f'mount --bind cgroup /proc/{service.pid}/cgroup && exec "$@"'
        return rig.run("unshare", "--mount", "sh", "-c", script, "sh", rig.install.gprofctl, "doctor",
                       service.pid).stdout

    text = in_group("/user.slice/user-0.slice/user@0.service/app.slice/shell.scope")
    assert f"--volume {rig.socket_dir}:/run/gprofd:ro" in text and "--env LD_PRELOAD=" in text
    text = in_group("/system.slice/shop.service")
    for line in ("sudo systemctl edit shop.service", "[Service]", f"BindReadOnlyPaths=-{rig.socket_dir}"):
        assert f"    {line}\n" in text
    assert os.path.samefile(re.search(r"Environment=LD_PRELOAD=(.*)", text)[1], rig.install.agent)
