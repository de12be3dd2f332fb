"""Reads figures off gprofd's page, and makes an old history for it to show."""

import os
import re
import socket
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest

from harness import eventually, wire
from harness.wire import FakeAgent

from .web import Web

SECONDS_IN = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}

EXECUTABLE, HAS_FILE = 1, 2
MAIN, STEADY, BURST, SEARCH, RARE = "main", "steady", "burst", "search", "rare"


def seconds(text):
    """The first time in a text."""
    sign, number, unit = re.search(r"(−?)([\d.,]+) (s|ms|µs|ns)\b", text).groups()
    return float(number.replace(",", "")) * SECONDS_IN[unit] * (-1 if sign else 1)


def shown(value):
    """The page gives three significant digits."""
    return pytest.approx(value, rel=0.006)


def total(browser):
    return seconds(browser.text("#summary"))


def header_times(browser):
    """The window in the header, as the two texts that a reader would give to --from and --to."""
    start, end, zone = re.fullmatch(r"(.+) to (.+) (\S+)", browser.text("#summary .window")).groups()
    return f"{start} {zone}", f"{end} {zone}"


def header_window(browser):
    """The same in seconds since the epoch, for a browser whose zone is UTC."""
    start, end = (text.removesuffix(" UTC") for text in header_times(browser))
    end = end if " " in end else f"{start[:10]} {end}"
    return tuple(datetime.fromisoformat(f"{text}Z").timestamp() for text in (start, end))


def drag_between(browser, start, end):
    """On the timeline, when nothing is selected yet, so that the header gives its range."""
    first, last = header_window(browser)
    area = browser.rectangle("#timeline")
    browser.drag(*((area["x"] + area["width"] * (moment - first) / (last - first), area["y"] + 20)
                   for moment in (start, end)))


def redness(box):
    red, _, blue = bytes.fromhex(box["colour"][1:])
    return red - blue


class MadeUpProgram:
    """A real file that has these functions, for a FakeAgent to say that it ran."""

    MODULE = 3  # wire.sample sets the bit of module 1 in every address

    def __init__(self, rig, *functions):
        (rig.dir / "made_up.c").write_text("".join(f"int {name}(void) {{ return {number}; }}\n"
                                                   for number, name in enumerate((MAIN, *functions))))
        self.path = rig.compile("made_up.c")
        os.utime(self.path, (0, 0))  # as wire.module says
        symbols = (line.split() for line in rig.run("nm", "--defined-only", self.path).stdout.splitlines())
        self.addresses = {name: self.MODULE << 48 | int(address, 16) for address, _, name in symbols}

    def load(self, agent):
        with self.path.open("rb") as file:
            described = wire.module(str(self.path), self.MODULE, EXECUTABLE | HAS_FILE,
                                    size=self.path.stat().st_size)
            socket.send_fds(agent.peer, [described], [file.fileno()])

    def sample(self, function, count=1, **owner):
        """Hundredths of a second in a function that main called."""
        return wire.sample(self.addresses[function], self.addresses[MAIN], count=count, **owner)


class Incident:
    """A daemon with 12 short runs of "job", and then two hours of "orders", whose slices have merged.

    Thread "main" spends 0.01 s in STEADY every 5 s. Twelve minutes ago, from `burst_at`, it spent 6 s
    in BURST, within one stored step. Five minutes ago, from `search_at`, thread "worker" spent 2 s in
    SEARCH with the label route=/search, and 0.01 s in RARE."""

    def __init__(self, rig):
        self.rig = rig
        daemon = rig.start_daemon()
        self.program = MadeUpProgram(rig, STEADY, BURST, SEARCH, RARE)
        now = int(time.time())
        self.burst_at = (now - 740) // 10 * 10 + 1
        self.search_at = now - 300
        for number in range(12):
            with FakeAgent(rig, "job", started=now - 20) as agent:
                self.program.load(agent)
                agent.send(wire.thread(), self.program.sample(STEADY, number + 1), end=now - 10)
        self._send_orders(now)
        assert daemon.stop() == 0
        self.web = Web(rig)
        self.address = f"http://{self.web.address}/"
        eventually(lambda: self._slices_in(self.burst_at - 1, self.burst_at + 9) == 1, "slices to merge")

    def _send_orders(self, now):
        sample = self.program.sample
        worker = {"thread": 2, "labels": 1}
        batches = [(end + 0.5, sample(STEADY)) for end in range(now - 7200, now - 1, 5)]
        batches += [(self.burst_at + step / 4, sample(BURST, 25)) for step in range(1, 25)]
        batches += [(self.search_at + step / 4, sample(SEARCH, 25, **worker)) for step in range(1, 9)]
        batches += [(self.search_at + 2.25, sample(RARE, thread=2))]
        owners = wire.thread() + wire.thread(2, "worker") + wire.labels(1, route="/search")
        with FakeAgent(self.rig, "orders", started=now - 7201) as agent:
            self.program.load(agent)
            for end, work in sorted(batches):
                agent.send(owners, work, end=end)

    def _slices_in(self, start, end):
        with closing(sqlite3.connect(self.rig.state_dir / "history.db")) as store:
            return store.execute("SELECT count(*) FROM slices WHERE to_ns > ? AND to_ns <= ?",
                                 (start * wire.SECOND, end * wire.SECOND)).fetchone()[0]
