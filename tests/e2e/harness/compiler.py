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


def compile_program(rig, source, flags, compiler, name):
    source = rig.dir / source if (rig.dir / source).is_file() else PROGRAMS / source
    compiler = compiler or ("g++" if source.suffix in (".cc", ".cpp") else "gcc")
    command = [compiler, *USUAL_FLAGS, str(source), *map(str, flags)]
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
