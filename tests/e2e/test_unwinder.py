"""The unwinder by itself, linked into programs that interrupt every instruction."""

import json
import platform

import pytest

from harness import CHECKOUT, PROGRAMS

SCENES = ["libc", "frames", "signals", "coroutine", "generated", "misleading", "loading", "threads",
          "cloning", "assembly"]
WATCH = PROGRAMS / "unwind/watch.c"
CROSS_COMPILER = "aarch64-linux-gnu-gcc"
EMULATOR = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "max,pauth-impdef=on"]


def compile_parts(rig, compiler, cpu):
    """Returns the flags that link a program with the unwinder."""
    agent = CHECKOUT / "agent"
    sources = [CHECKOUT / "common/code/x86_64.c",
               *sorted((agent / "unwind").glob("*.c")), *sorted((agent / "base").glob("*.c")),
               *sorted((agent / f"unwind/{cpu}").glob("*.c")), *sorted(CHECKOUT.glob("common/unwind/*.c"))]
    includes = [f"-I{CHECKOUT}", f"-I{agent}/arch/{cpu}"]
    parts = rig.dir / f"parts-{cpu}.o"
    rig.run(compiler, "-O2", "-g", "-fPIC", "-D_GNU_SOURCE", "-DAGENT_STATIC", *includes, "-r", *sources,
            "-o", parts)
    return [*includes, parts]


@pytest.fixture(scope="module")
def parts(module_rig):
    return compile_parts(module_rig, "gcc", platform.machine())


def play(rig, command, scene, library, **options):
    totals = json.loads(rig.run(*command, scene, library, **options).stdout)
    assert totals["faults"] == 0 and totals["walks"] >= 400, scene
    if scene == "misleading":
        assert 0 < totals["whole"] < totals["walks"]
    if scene in ("libc", "frames", "coroutine", "threads"):
        assert totals["compared"] > 0.8 * totals["walks"], f"backtrace() checked too little of {scene}"


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []),
    ("gcc", ["-fno-omit-frame-pointer", "-fcf-protection", "-fno-plt", "-fuse-ld=gold"]),
    ("clang", ["-fuse-ld=lld"]),
    ("gcc", ["-no-pie", "-fuse-ld=mold"]),
    ("gcc", ["-static", "-Wl,--eh-frame-hdr"]),
], ids=["plain", "frame-pointers", "clang-lld", "mold", "static"])
def test_stacks_are_right_at_every_instruction(rig, parts, compiler, flags):
    library = rig.compile("unwind/library.c", "-shared", "-fPIC")
    scenes = rig.compile("unwind/scenes.c", WATCH, *parts, *flags, compiler=compiler)
    for scene in SCENES:
        if scene != "loading" or "-static" not in flags:
            play(rig, [scenes], scene, library)


def test_aarch64_with_signed_return_addresses(rig):
    library = rig.compile("unwind/library.c", "-shared", "-fPIC", compiler=CROSS_COMPILER)
    scenes = rig.compile("unwind/scenes.c", WATCH, *compile_parts(rig, CROSS_COMPILER, "aarch64"),
                         "-mbranch-protection=standard", compiler=CROSS_COMPILER)
    for scene in SCENES:
        # On this CPU, glibc describes the frame of its lazy binding wrongly.
        play(rig, [*EMULATOR, scenes], scene, library, env={"LD_BIND_NOW": "1"})


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer", "-pg"])
def test_blocked_threads_are_walked_from_pc_and_sp(rig, parts, compiler, flag):
    source = PROGRAMS / "unwind/blocked.c"
    # Linking without -pg keeps glibc's profiling timer out.
    rig.compile(source, "-c", flag, parts[0], compiler=compiler, name="blocked.o")
    rig.run(compiler, "blocked.o", *parts, "-o", "blocked")
    result = rig.run(rig.dir / "blocked")
    assert result.stdout.split() == ["right"] * 9, result.stderr
