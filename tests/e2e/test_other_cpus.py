"""The agent on aarch64, under qemu-user and against the native daemon, and configure elsewhere."""

import pytest

from harness import Install, Service, about
from harness.sources import build, clone

COMPILER = "aarch64-linux-gnu-gcc"
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]


@pytest.fixture(scope="module")
def source(module_rig):
    folder = clone(module_rig)
    build(module_rig, folder, "./autogen.sh")
    return folder


@pytest.fixture(scope="module")
def aarch64(module_rig, source):
    prefix = module_rig.dir / "aarch64"
    build(module_rig, module_rig.dir, f"{source}/configure --host=aarch64-linux-gnu --enable-agent-only "
          f"--enable-werror --prefix={prefix} && make install")
    return Install(prefix)


def assert_profiles(rig, *command):
    rig.start_daemon()
    service = Service(rig.start(*QEMU, *command, env={"GPROFD_GMON": "0"}))
    service.do("ping 100000", "thread worker ping 23", "grind 0.5", "thread worker crunch 0.5", "flush")

    functions = rig.functions("service")
    assert functions["ping"]["calls"] == 100023
    assert functions["grind"]["total_seconds"] == about(0.5, 0.2)
    assert functions["crunch"]["total_seconds"] == about(0.5, 0.2)
    stacks = rig.stacks("service")
    assert {stack[-3:] for stack in stacks if stack[-1] == "grind"} == {("main", "obey", "grind")}
    assert {stack[-3:] for stack in stacks if stack[-1] == "crunch"} == {("thread_main", "obey", "crunch")}
    service.finish()


def test_an_agent_only_build_installs_no_programs(aarch64):
    assert aarch64.agent.exists() and aarch64.static_agent.exists()
    assert not aarch64.gprofd.exists() and not aarch64.gprofctl.exists()


@pytest.mark.parametrize("protection", ["none", "standard"])
def test_aarch64_preloaded(rig, aarch64, protection):
    program = rig.compile("service.c", "-pg", f"-mbranch-protection={protection}", compiler=COMPILER)
    assert_profiles(rig, "-E", f"LD_PRELOAD={aarch64.agent}", program)


def test_aarch64_static(rig, aarch64):
    search = {"PKG_CONFIG_PATH": aarch64.prefix / "lib/pkgconfig"}
    flags = rig.run("pkg-config", "--static", "--libs", "gprof-agent", env=search).stdout.split()
    assert_profiles(rig, rig.compile("service.c", "-pg", "-static", *flags, compiler=COMPILER))


@pytest.mark.parametrize("host", ["riscv64-linux-gnu", "i686-linux-gnu", "x86_64-linux-musl"])
def test_configure_says_plainly_what_is_not_supported(rig, source, host):
    complaint = rig.run(source / "configure", f"--host={host}", status=1).stderr
    assert "runs on x86_64 and aarch64 Linux with glibc" in complaint
    assert host.split("-")[0] in complaint.partition("this is")[2]
