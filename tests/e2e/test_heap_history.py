"""What is held is right at any moment of history, and resident memory is kept beside it."""

import random
import sqlite3
import struct
import time
from contextlib import closing

import pytest

from harness import eventually, wire
from harness.wire import SECOND, FakeAgent
from readers.heap import HEAP, megabytes, own, resident_of, start_blocks

HEAP_FRAME, HEAP_METRIC, BEGINS = 71, 13, 1
HOUR = 3600


def change(site, amount):
    return wire.frame(wire.AMOUNT, struct.pack("qIIIIII", amount, 0, 1, 0, HEAP_METRIC, 0, 0),
                      struct.pack("Q", 1 << 48 | 16 * (site + 1)))


class Heap:
    """Sends a random heap's changes and hourly statements, as an agent would, and keeps the truth."""

    def __init__(self, agent, start):
        self.agent, self.watched, self.stated = agent, start, None
        self.held = [0] * 8
        self.totals = [(start, 0)]
        self.dice = random.Random(3)

    def step(self, end):
        parts, begins = [], self.stated is None or end - self.stated > HOUR
        if begins:
            self.stated = end
            parts = [change(site, amount) for site, amount in enumerate(self.held)]
        site = self.dice.randrange(len(self.held))
        amount = self.dice.randrange(-self.held[site], 1000000)
        self.held[site] += amount
        head = struct.pack("qqIIQqq", int(self.stated * SECOND), int(self.watched * SECOND), 4096, 4096,
                           BEGINS * begins, 0, 0)
        self.agent.send(wire.frame(HEAP_FRAME, head), wire.thread(), *parts, change(site, amount), end=end)
        self.totals.append((end, sum(self.held)))

    def at(self, moment):
        return max(pair for pair in self.totals if pair[0] <= moment)[1]


def total(rig, metric, **window):
    answer = rig.request(command="flat", target="fake", metric=metric, **window)
    assert "error" not in answer and "too low" not in " ".join(answer["notes"]), answer
    return answer["total_bytes"]


def count(rig, rows):
    with closing(sqlite3.connect(rig.state_dir / "history.db")) as store:
        return store.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


def test_levels_survive_rollups_new_catalogs_and_deletion(rig):
    daemon = rig.start_daemon()
    now = int(time.time()) // 60 * 60
    start = now - 12 * HOUR
    with FakeAgent(rig, started=start) as agent:
        heap = Heap(agent, start)
        for end in range(start + 10, now - 60, 20):
            heap.step(end + 0.5)

    def check(first):
        cuts = sorted(heap.dice.sample(range(first, now, 60), 10))
        for before, after in zip(cuts, cuts[1:]):
            assert total(rig, "heap", to=after) == heap.at(after)
            assert total(rig, "growth", **{"from": before, "to": after}) == heap.at(after) - heap.at(before)
        window = {"from": cuts[0], "to": cuts[-1], "points": 20}
        levels, changes = ([point["bytes"] for point in rig.request(command="timeline", target="fake",
                                                                    metric=metric, **window)["points"]]
                           for metric in ("heap", "growth"))
        assert levels[-1] == heap.at(cuts[-1]) and set(levels) <= {level for _, level in heap.totals}
        assert changes == [after - before for before, after in zip([heap.at(cuts[0]), *levels], levels)]

    check(start + 60)
    assert daemon.stop() == 0
    rig.start_daemon("--retention", "210m")
    eventually(lambda: count(rig, "slices") < 400 and count(rig, "catalogs") <= 2, "rollups and deletion")
    check(now - 205 * 60)
    assert total(rig, "heap", to=now - 205 * 60) == heap.at(now - 205 * 60)


@pytest.mark.x86_64
def test_an_idle_process_keeps_its_heap_when_every_slice_is_deleted(rig):
    rig.start_daemon("--retention", "2s")
    service = start_blocks(rig)
    service.do("by_malloc 20", "large 40")
    assert own(rig, "heap")["large"] == 40e6
    eventually(lambda: own(rig, "alloc")["large"] == 0, "the slices to be deleted")
    assert own(rig, "heap")["large"] == 40e6 and own(rig, "heap")["by_malloc"] == megabytes(20)
    began = time.monotonic()
    service.do("drop")
    growth = own(rig, "growth")["large"]
    assert growth == -40e6 or (growth == 0 and time.monotonic() - began > 2)  # That slice has gone too.
    assert own(rig, "heap")["large"] == 0


@pytest.mark.x86_64
@pytest.mark.parametrize("keeps_store", [True, False], ids=["killed", "store_lost"])
def test_the_heap_outlives_the_daemon(rig, keeps_store):
    daemon = rig.start_daemon()
    service = start_blocks(rig)
    service.do("large 40")
    rig.ctl("reset")
    daemon.kill()
    daemon.wait()
    service.do("large 20", "by_malloc 20")
    if not keeps_store:
        for path in rig.state_dir.glob("history*"):
            path.unlink()
    rig.start_daemon()
    eventually(lambda: rig.request(command="status")["agents"] == 1, "the agent to return")
    held = own(rig, "heap")
    assert (held["large"], held["by_malloc"]) == (60e6, megabytes(20))
    if keeps_store:
        assert own(rig, "growth")["large"] == own(rig, "alloc")["large"] == 20e6


@pytest.mark.x86_64
def test_a_killed_process_takes_its_heap_with_it(rig):
    first, second = (start_blocks(rig, run_options=(*HEAP, "--name", "shop")) for _ in range(2))
    first.do("large 40")
    second.do("large 20")
    assert own(rig, "heap", "shop")["large"] == 60e6
    first.child.kill()
    eventually(lambda: own(rig, "heap", "shop", "--last", "1h")["large"] == 20e6)
    assert own(rig, "heap", first.pid)["large"] == 40e6


def test_every_run_has_its_resident_memory(rig):
    daemon = rig.start_daemon()
    service = start_blocks(rig, run_options=())
    service.do("map 100")
    size = pytest.approx(resident_of(service.pid), rel=0.03)
    assert rig.json("timeline")["points"][-1]["resident_bytes"] == size
    run, = rig.json("list")["runs"]
    assert run["resident_bytes"] == run["processes"][0]["resident_bytes"] == size
    assert run["timeline"]["resident_bytes"][-1] == size
    assert " MB" in rig.ctl("list").stdout and " MB" in rig.ctl("timeline").stdout
    rig.ctl("save", "-o", "saved.gprof")
    assert rig.json("timeline", "saved.gprof")["points"][-1]["resident_bytes"] == size

    assert daemon.stop() == 0
    rig.start_daemon()
    eventually(lambda: rig.json("list")["runs"][0]["resident_bytes"] == size, "an idle process's size")


@pytest.mark.x86_64
def test_growth_that_the_heap_does_not_explain_is_named(rig):
    def note():
        return "".join(note for note in rig.json("flat", "--metric", "growth")["notes"] if "Resident" in note)

    service = start_blocks(rig)
    service.do("by_malloc 60")
    assert not note()
    rig.ctl("reset")
    service.do("map 80")
    assert "grew by 80" in note() and "mmap" in note()
