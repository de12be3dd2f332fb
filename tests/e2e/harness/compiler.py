"""Compiles the programs that tests profile, and keeps the results between runs."""

import hashlib
import os
import shutil
from pathlib import Path

from .install import CHECKOUT, PROGRAMS

CACHE = CHECKOUT / "build/test-programs"
USUAL_FLAGS = ["-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls",
               f"-I{PROGRAMS}", f"-I{CHECKOUT}/include"]


def _cache_key(rig, command, source):
    """None when the result may depend on something that the test itself made."""
    inputs = {*PROGRAMS.glob("*.h"), *(CHECKOUT / "include").glob("*.h"), *source.parent.glob("*.h")}
    inputs.add(Path(shutil.which(command[0]) or command[0]))
    if source.is_relative_to(PROGRAMS):
        inputs.update(source.parent.iterdir())
    for word in command[1:]:
        is_local = not word.startswith("/") and (rig.dir / word).exists()
        if is_local or str(rig.dir) in word or word.startswith(("-L.", "-I.", "-gsplit-dwarf")):
            return None
        if "gprof-agent" in word:
            inputs.update((rig.install.agent, rig.install.static_agent))
        if word.startswith("/"):
            inputs.add(Path(word))
    digest = hashlib.sha256(repr(command).encode())
    for path in sorted(filter(Path.is_file, inputs)):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:24]


def _for_another_glibc(command, root):
    """The program is built against the glibc under that root, and runs on it. This system's libgcc
    needs a newer one, so it gets the libgcc that is installed beside the root."""
    loader = next(Path(root).glob("lib64/ld-linux*"))
    libgcc = [path.parent for name in ("libgcc_s.so.1", "gcc/*/*/libgcc_eh.a")
              for path in (Path(root).parent.parent / "lib").glob(name)]
    return ["env", f"GLIBC_ROOT={root}", str(CHECKOUT / "build-aux/cc-in-root"), *command[1:], "-ldl", "-lrt",
            "-include", str(PROGRAMS / "old_glibc.h"), *(f"-L{folder}" for folder in libgcc),
            *([] if any(word.startswith("-static") for word in command) else
              [f"-Wl,--dynamic-linker={loader},--disable-new-dtags",
               *(f"-Wl,-rpath={folder}" for folder in (loader.parent, *libgcc))])]


def compile_program(rig, source, flags, compiler, name):
    source = rig.dir / source if (rig.dir / source).is_file() else PROGRAMS / source
    compiler = compiler or ("g++" if source.suffix in (".cc", ".cpp") else "gcc")
    command = [compiler, *USUAL_FLAGS, str(source), *map(str, flags)]
    if root := os.environ.get("TEST_GLIBC_ROOT"):
        assert compiler == "gcc", f"{compiler} cannot be run against {root}"
        command = _for_another_glibc(command, root)
    output = rig.dir / (name or source.stem)
    output.unlink(missing_ok=True)  # It may be running.

    key = _cache_key(rig, command, source)
    if key and (CACHE / key).exists():
        return Path(shutil.copy(CACHE / key, output))
    rig.run(*command, "-o", output, timeout=600)
    if key:
        CACHE.mkdir(parents=True, exist_ok=True)
        os.replace(shutil.copy(output, CACHE / f"{key}.{os.getpid()}"), CACHE / key)
    return output
