"""The agent's own thread: its privileges, its descriptors, its sleep and its system calls."""

import fcntl
import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness import about, eventually

CHECKOUT = Path(__file__).resolve().parents[2]
PRIVILEGES = ("Uid", "Gid", "Groups", "Cap", "NoNewPrivs")
EXITS_THREADS_IN_A_JAIL = ("-Wl,--no-as-needed", "-lgcc_s")


def agent_thread(pid):
    """Its folder in /proc, or None."""
    try:
        return next((task for task in Path(f"/proc/{pid}/task").iterdir()
                     if (task / "comm").read_text() == "gprof-agent\n"), None)
    except (FileNotFoundError, ProcessLookupError):
        return None


def status_lines(task, names):
    return [line for line in (task / "status").read_text().splitlines() if line.startswith(names)]


def wait_until_dormant(pid):
    task = eventually(lambda: agent_thread(pid))

    def sleeps_through_a_tick():
        before = status_lines(task, "voluntary")
        time.sleep(0.6)
        return status_lines(task, "voluntary") == before

    eventually(sleeps_through_a_tick, "the agent to stop waking")


class Unwrapped:
    def __init__(self, rig):
        self.child = rig.start_profiled(rig.compile("agent/unwrapped.c", *EXITS_THREADS_IN_A_JAIL))
        self.do("nothing")
        rig.json("flat")

    def do(self, step):
        self.child.write_line(step)
        self.task = Path(f"/proc/{self.child.pid}/task/{self.child.read_line().split()[1]}")

    def is_followed_in(self, step):
        before = status_lines(self.task, PRIVILEGES)
        self.do(step)
        after, agent = status_lines(self.task, PRIVILEGES), agent_thread(self.child.pid)
        assert after != before
        # Far sooner than a dormant agent would wake by itself.
        deadline = time.monotonic() + 10
        eventually(lambda: status_lines(agent, PRIVILEGES) == after, f"the agent to follow in {step}")
        return time.monotonic() < deadline


@pytest.mark.root
def test_every_privilege_is_followed_past_the_wrappers(rig):
    host = Unwrapped(rig)
    for step in ("bounding-set", "groups", "gid", "capabilities", "no-new-privs", "uid-then-dumpable"):
        assert host.is_followed_in(step)
    host.do("work")
    assert rig.functions()["work"]["self_seconds"] == about(0.2)
    host.do("is-dumpable")


@pytest.mark.root
@pytest.mark.parametrize("step", ["end-main", "chroot"])
def test_root_is_given_up_after(rig, step):
    host = Unwrapped(rig)
    host.do(step)
    assert host.is_followed_in("uid")


@pytest.mark.root
def test_a_dormant_agent_gives_up_root(rig):
    host = Unwrapped(rig)
    wait_until_dormant(host.child.pid)
    assert host.is_followed_in("uid")


@pytest.mark.root
@pytest.mark.parametrize("steps", [["uid-then-filter"], ["chroot", "end-main", "uid"]])
def test_an_agent_that_cannot_follow_leaves(rig, steps):
    host = Unwrapped(rig)
    wait_until_dormant(host.child.pid)
    for step in steps:
        host.do(step)
    eventually(lambda: not agent_thread(host.child.pid), "the agent to leave")
    host.do("nothing")
    assert any("gave up privileges" in note for note in rig.json("flat")["notes"])


def test_a_forked_child_opens_no_module_until_it_loses_the_daemon(rig):
    daemon = rig.start_daemon()
    parent = rig.start_profiled(rig.compile("agent/life.c"), "wait", "fork", "wait")
    assert parent.read_line() == "waiting"
    rig.json("flat")
    parent.write_line("")
    assert parent.read_line() == "waiting"
    child = Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text().strip()

    def holds_libc():
        return any("libc.so" in os.path.realpath(link) for link in (agent_thread(child) / "fd").iterdir())

    eventually(lambda: agent_thread(child) and rig.json("status")["agents"] == 2)
    assert not holds_libc()
    daemon.stop(signal.SIGKILL)
    eventually(holds_libc, "the child to open its modules")


def test_a_dormant_agent_sends_what_is_too_brief_to_sample(rig):
    service = rig.start_service()
    wait_until_dormant(service.pid)
    batches, began = rig.json("status")["batches"], time.monotonic()
    service.do("ping 5")
    eventually(lambda: rig.json("status")["batches"] > batches)
    assert time.monotonic() - began < 10
    service.child.stop(signal.SIGKILL)
    assert rig.calls("ping") == 5


def test_wall_time_goes_on_while_the_agent_is_dormant(rig):
    service = rig.start_service("--wall")
    rig.ctl("reset")
    began = time.monotonic()
    wait_until_dormant(service.pid)
    least = time.monotonic() - began
    assert rig.functions("--metric", "wall")["main"]["total_seconds"] > 0.9 * least


@pytest.mark.parametrize("refused", ["unshare", "clone"])
def test_a_live_profile_without_close_range(rig, refused):
    rig.start_daemon()
    life = rig.compile("agent/life.c")
    with open(rig.dir / "held", "w") as held, open(fcntl.fcntl(held, fcntl.F_DUPFD, 700), "w") as high:
        child = rig.start(rig.compile("agent/old_kernel.c"), refused, life, "burn", "wait",
                          env={"LD_PRELOAD": rig.install.agent}, pass_fds=[held.fileno(), high.fileno()])
    assert child.read_line() == "waiting"
    assert rig.functions()["work"]["self_seconds"] == about(0.2)

    def copies(task):
        return sum(os.path.realpath(link) == str(rig.dir / "held") for link in (task / "fd").iterdir())

    wait_until_dormant(child.pid)
    assert (copies(Path(f"/proc/{child.pid}")), copies(agent_thread(child.pid))) == (2, 0)


def documented_calls():
    """The rows of the table in docs/agent.md."""
    section = (CHECKOUT / "docs/agent.md").read_text().split("### System calls")[1].split("\n## ")[0]
    rows = [line for line in section.splitlines() if line.startswith("| ")]
    return [set(re.findall(r"`([a-z_0-9]+)`", row)) for row in rows[1:]]


def checked_calls(array):
    source = (CHECKOUT / "common/seccomp.c").read_text()
    return set(re.findall(r"SYS_(\w+)", source.split(f" {array}[] = {{")[1].split("}")[0]))


def test_the_seccomp_check_is_as_documented():
    assert documented_calls()[:2] == [checked_calls("host_thread_calls"), checked_calls("sender_calls")]


def test_every_call_in_the_source_is_documented():
    made = {name for path in (CHECKOUT / "agent").rglob("*.[chS]")
            for name in re.findall(r"(?:sys_call\(|\$)SYS_(\w+)", path.read_text())} - {"name"}
    assert made - set().union(*documented_calls()) == set()


def test_the_seccomp_check_has_every_call_that_is_made(rig):
    rig.start_daemon()
    life = rig.compile("agent/life.c", "-O1")

    def calls(name, *environment):
        rig.run("strace", "-ff", "-qq", "-o", rig.dir / name, *environment, life,
                "fork", "burn", "burn", "execv")
        threads = [path.read_text() for path in rig.dir.glob(f"{name}.*")]
        return [{call for trace in threads if ('PR_SET_NAME, "gprof-agent"' in trace) == is_agent
                 for call in re.findall(r"^(\w+)\(", trace, re.M)} for is_agent in (False, True)]

    alone, _ = calls("alone")
    host, agent = calls("profiled", "-E", f"LD_PRELOAD={rig.install.agent}", "-E", "GPROFD_WALL=1")
    checked = checked_calls("host_thread_calls") | checked_calls("sender_calls")
    assert {"sendmsg", "pread64"} <= agent and "timer_create" in host
    # The one exception is never made under a filter.
    assert (agent | host - alone) - checked == {"process_vm_readv"}
