"""What the tests of `gprofctl attach` look at in a process."""

import os
from pathlib import Path

from .processes import eventually


def status_field(pid, name):
    """The first word of that line of its status."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{name}:"))


def thread_count(pid):
    return int(status_field(pid, "Threads"))


def descriptors(pid):
    return sorted(os.listdir(f"/proc/{pid}/fd"))


def latest_pids(rig, **options):
    return {process["pid"] for process in rig.json("list", "--limit", 1, **options)["runs"][0]["processes"]}


def wait_for_agent_to_leave(pid, own_threads=1):
    eventually(lambda: thread_count(pid) == own_threads, "the agent's thread to end")


def assert_refused(rig, pid, *phrases, **options):
    """By attach, and beforehand by doctor."""
    before = Path(f"/proc/{pid}/maps").read_text()
    verdict = " ".join(rig.ctl("doctor", pid, **options).stdout.split())
    refusal = rig.ctl("attach", pid, status=1, **options).stderr
    assert all(phrase in refusal and phrase in verdict for phrase in phrases), (refusal, verdict)
    assert Path(f"/proc/{pid}/maps").read_text() == before
