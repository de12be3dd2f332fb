"""Builds the project afresh, for the tests of how it is installed."""

import os

import pytest

from .install import CHECKOUT
from .rig import Service, about

BUILD_TIMEOUT = 850


def clone(rig):
    """The last commit, without any change that is not committed."""
    if not (CHECKOUT / ".git").exists():
        pytest.skip("needs a git checkout to clone")
    rig.run("git", "clone", "--quiet", f"file://{CHECKOUT}", "clone")
    return rig.dir / "clone"


def build(rig, folder, script, **options):
    """Runs a shell script there, and returns its output."""
    env = {"MAKEFLAGS": f"-j{min(os.cpu_count(), 4)}", "enable_dependency_tracking": "no"}
    return rig.run("sh", "-ec", script, cwd=folder, env=env, timeout=BUILD_TIMEOUT, **options).stdout


def assert_does_the_main_job(rig, *gprofctl):
    """Profiles a running program with that command, and has stock gprof read a snapshot of it."""
    program = rig.compile("service.c", "-pg")
    service = Service(rig.start(*gprofctl, "run", "--", program))
    service.do("ping 1234", "thread worker grind 0.3")

    assert " grind" in rig.run(*gprofctl, "flat").stdout
    rig.run(*gprofctl, "snapshot")
    report = rig.run("gprof", "-b", "-p", program, "gmon.out").stdout
    columns = {line.split()[-1]: line.split() for line in report.splitlines() if line}
    assert columns["ping"][3] == "1234"
    assert float(columns["grind"][2]) == about(0.3)
    rig.run(*gprofctl, "flame", "-o", "flame.html")
    assert "grind" in (rig.dir / "flame.html").read_text()
    service.finish()
