"""The installed tree under test."""

import shutil
import stat
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
PROGRAMS = CHECKOUT / "tests/programs"


class Install:
    def __init__(self, prefix):
        self.prefix = prefix
        self.gprofd = prefix / "bin/gprofd"
        self.gprofctl = prefix / "bin/gprofctl"
        self.agent = prefix / "lib/libgprof-agent.so"
        self.static_agent = prefix / "lib/libgprof-agent.a"
        self.link_flags = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lgprof-agent"]

    def for_every_user(self, scratch):
        """This tree, or a copy of it in `scratch` when other users cannot reach it."""
        if all(folder.stat().st_mode & stat.S_IXOTH for folder in (self.prefix, *self.prefix.parents)):
            return self
        copy = Path(shutil.copytree(self.prefix, scratch / "prefix", symlinks=True))
        for description in copy.glob("lib/pkgconfig/*.pc"):
            description.write_text(description.read_text().replace(str(self.prefix), str(copy)))
        return Install(copy)
