"""Programs that link the agent with the flags from pkg-config."""

import pytest

from harness import Service, about


def pkg_config(rig, *options):
    return rig.run("pkg-config", *options, "gprof-agent").stdout.split()


@pytest.mark.parametrize("kind", ["-static", "-static -pg", "-static-pie"])
def test_a_static_program_is_profiled_on_every_thread(rig, kind):
    rig.start_daemon()
    program = rig.compile("service.c", *kind.split(), *pkg_config(rig, "--static", "--cflags", "--libs"))
    assert "INTERP" not in rig.run("readelf", "--segments", program).stdout
    service = Service(rig.start(program))
    service.do("ping 70", "thread worker ping 7", "fork ping 700", "thread worker crunch 0.3", "grind 0.3")
    service.finish()

    functions = rig.functions("service")
    assert functions["grind"]["self_seconds"] == about(0.3)
    assert functions["crunch"]["self_seconds"] == about(0.3)
    assert functions["thread_main"]["total_seconds"] == about(0.3)
    if "-pg" in kind:
        assert functions["ping"]["calls"] == 777


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_a_program_that_never_calls_the_agent_still_gets_it(rig, linker):
    rig.start_daemon()
    (rig.dir / "plain.c").write_text('#include "burn.h"\nint main(void) { burn(0.2); }')
    program = rig.compile("plain.c", f"-fuse-ld={linker}", "-Wl,--as-needed", *pkg_config(rig, "--libs"))
    rig.run(program, env={"LD_LIBRARY_PATH": rig.install.agent.parent})
    assert rig.functions("plain")["main"]["self_seconds"] == about(0.2)


@pytest.mark.parametrize("compiler", ["gcc -std=c89", "g++ -xc++"])
def test_the_installed_header_stands_alone(rig, compiler):
    (rig.dir / "user.c").write_text(
        '#include <gprof-agent.h>\nint main(void) { return gprof_agent_label(0, 0); }')
    rig.run(*compiler.split(), "-Wall", "-Wextra", "-pedantic-errors", "-Werror", "user.c",
            *pkg_config(rig, "--cflags", "--libs"))
    rig.run("./a.out", env={"LD_LIBRARY_PATH": rig.install.agent.parent})
