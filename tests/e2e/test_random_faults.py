"""Does things at random to a daemon under a forking program whose calls are known.

Every call must be in the report or admitted as lost, and none may be counted twice. The calls come in
pieces, each on a thread with a name of its own, and only a piece that some fault can have reached may be
missing. Set FAULT_SEEDS=FIRST:LAST to try more seeds."""

import os
import random
import shutil
import signal
import time

import pytest

from harness import eventually, suspend

STEPS = 30
# Between them, these seeds have every fault.
FIRST_SEED, LAST_SEED = map(int, os.environ.get("FAULT_SEEDS", "5:7").split(":"))


class Trial:
    def __init__(self, rig, seed):
        self.rig, self.random, self.story = rig, random.Random(seed), []
        self.daemon, self.is_stopped = rig.start_daemon(), False
        self.service = rig.start_service()
        self.pieces = {}  # calls, by the name of the thread
        self.unsafe = set()  # pieces that only this daemon may have
        self.spooled = set()  # pieces that only the spool may have
        self.excused = set()
        self.spool_is_gone = False

    def add_piece(self, prefix=""):
        name = f"piece{len(self.pieces)}"
        self.pieces[name] = self.random.randint(1, 5000)
        if self.daemon and not (self.rig.state_dir / "history.db").exists():
            self.excused.add(name)  # It may yet be stored in the deleted directory.
        self.service.do(f"{prefix}thread {name} ping {self.pieces[name]}")
        self.story[-1] += f" {name}"
        return name

    def work(self):
        self.add_piece()

    def fork(self):
        name = self.add_piece("fork " * self.random.randint(1, 2))
        (self.unsafe if self.daemon else self.excused if self.spool_is_gone else self.spooled).add(name)

    def wait(self):
        time.sleep(self.random.choice((0.01, 0.1, 0.3)))

    def ask(self):
        if self.daemon and not self.is_stopped and self.rig.daemon_pid():
            self.rig.request(command="flat", target="service")

    def start(self):
        if not self.daemon:
            self.daemon, self.spool_is_gone = self.rig.start_daemon(), False
        elif self.is_stopped:
            self.daemon.send_signal(signal.SIGCONT)
            self.is_stopped = False

    def stop(self):
        if self.daemon:
            suspend(self.daemon.pid)
            self.is_stopped = True

    def terminate(self):
        if self.daemon:
            self.daemon.terminate()
            self.start()
            self.daemon.wait()
            self.daemon, self.unsafe, self.spooled = None, set(), set()

    def kill(self):
        if self.daemon:
            self.daemon.stop(signal.SIGKILL)
            self.daemon, self.is_stopped = None, False
            self.excused |= self.unsafe

    def delete_sockets(self):
        shutil.rmtree(self.rig.socket_dir, ignore_errors=True)
        self.excused |= self.spooled
        self.spool_is_gone = True

    def delete_state(self):
        shutil.rmtree(self.rig.state_dir, ignore_errors=True)
        self.excused |= set(self.pieces)

    def delete_modules(self):
        shutil.rmtree(self.rig.state_dir / "modules", ignore_errors=True)

    def play(self):
        weights = {self.work: 4, self.fork: 10, self.wait: 3, self.ask: 2, self.start: 6, self.stop: 1,
                   self.terminate: 2}
        for fault in (self.kill, self.delete_sockets, self.delete_state, self.delete_modules):
            weights[fault] = self.random.randint(0, 1)
        for step in self.random.choices(list(weights), list(weights.values()), k=STEPS):
            self.story.append(step.__name__)
            step()
        self.start()

    def report(self, **selection):
        return self.rig.request(command="flat", target="service", **selection)

    def calls(self, thread):
        rows = self.report(thread=thread).get("functions", [])
        return sum(row["calls"] for row in rows if row["name"] == "ping")

    def has_recovered(self):
        try:
            return self.calls(self.last) == self.pieces[self.last]
        except (OSError, ValueError):  # It may be starting again.
            return False

    def check(self):
        self.story.append("last")
        story = ", ".join(self.story)
        eventually((self.rig.state_dir / "history.db").exists, f"a new history after {story}")
        self.last = self.add_piece()
        eventually(self.has_recovered, f"the daemon to recover from {story}", 30)
        found = {name: self.calls(name) for name in self.pieces}
        report = self.report()
        assert not [name for name in found if found[name] > self.pieces[name]], story
        missing = {name for name in found if found[name] < self.pieces[name]}
        assert missing <= self.excused, story
        admissions = [note for note in report["notes"] if "lost" in note or "was away" in note]
        lost = sum(self.pieces.values()) - sum(found.values())
        assert admissions or report["lost_calls"] >= lost, story


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_every_call_is_reported_once_or_admitted_as_lost(rig, seed):
    trial = Trial(rig, seed)
    trial.play()
    trial.check()
