"""Windows, rollups, retention and the store, with batches dated as each test needs."""

import os
import random
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest

from harness import CHECKOUT, about, eventually, wire
from harness.wire import FakeAgent


def flat(rig, target="fake", **window):
    answer = rig.request(command="flat", target=target, **window)
    assert "error" not in answer, answer
    return answer


def epoch(text):
    return datetime.fromisoformat(text).timestamp()


def names(rig):
    return [run["name"] for run in rig.request(command="list")["runs"]]


def send_history(rig, ends, name="fake"):
    with FakeAgent(rig, name, started=ends[0] - 1) as agent:
        for number, end in enumerate(ends):
            agent.send(wire.thread(), wire.sample(16 + number % 50, 4096), wire.arc(3), end=end)


def count_slices(rig):
    with closing(sqlite3.connect(rig.state_dir / "history.db")) as store:
        return store.execute("SELECT count(*) FROM slices").fetchone()[0]


def test_adjacent_windows_add_up_before_and_after_rollups(rig):
    daemon = rig.start_daemon()
    now = int(time.time())
    ends = [now - age + step + 0.5 for age in (3 * 86400, 7200, 2400, 500) for step in range(400)]
    send_history(rig, ends)
    dice = random.Random(5)
    for _ in range(2):
        cuts = [ends[0] - 1, *sorted(dice.choice(ends) + dice.random() for _ in range(12)), now]
        parts = [flat(rig, **{"from": start, "to": end}) for start, end in zip(cuts, cuts[1:])]
        assert sum(part["samples"] for part in parts) == len(ends)
        assert sum((row["calls"] or 0) + (row["recursive_calls"] or 0)
                   for part in parts for row in part["functions"]) == 3 * len(ends)
        assert daemon.stop() == 0
        daemon = rig.start_daemon()
        eventually(lambda: count_slices(rig) < 460, "rollups")
    assert flat(rig, **{"from": now - 400, "to": now - 397})["samples"] == 3

    # Two hours back a step is a minute, and the answer says so.
    minute = (now - 7100) // 60 * 60
    coarse = flat(rig, **{"from": minute + 30, "to": minute + 90})
    assert coarse["samples"] == 60
    assert (round(epoch(coarse["from"])), round(epoch(coarse["to"]))) == (minute, minute + 60)
    narrow = flat(rig, **{"from": minute + 10, "to": minute + 20})
    assert narrow["samples"] == 0 and "steps of 1m" in " ".join(narrow["notes"])


def test_an_empty_window_says_when_there_is_data(rig):
    rig.start_daemon()
    send_history(rig, [time.time() - 100])
    assert "has data from" in rig.ctl("flat", "fake", "--to", "1h ago", status=1).stderr
    assert "There is data from" in flat(rig, **{"from": "60s ago", "to": "50s ago"})["notes"][0]


def test_an_idle_thread_has_wall_time_in_every_window(rig):
    rig.start_daemon()
    now = time.time()
    with FakeAgent(rig, started=now - 100) as agent:
        agent.send(wire.thread(started=int((now - 100) * wire.SECOND)), end=now - 99)
    (thread,) = rig.request(command="threads", **{"from": now - 50, "to": now - 20})["threads"]
    assert (thread["wall_seconds"], thread["cpu_seconds"]) == (pytest.approx(30), 0)


def test_a_name_means_its_latest_run_unless_there_is_a_window(rig):
    rig.start_daemon()
    for count in (1, 2, 4):
        send_history(rig, [time.time() - 5] * count)
    assert [flat(rig, target)["samples"] for target in ("fake", "fake~1", "fake~2", "@2")] == [4, 2, 1, 2]
    assert flat(rig, last="1h")["samples"] == 7
    assert "fake~2" in rig.ctl("flat", "fake~3", status=1).stderr
    rig.ctl("forget", "fake~1")
    assert flat(rig, last="1h")["samples"] == 5
    rig.ctl("forget", "fake")
    assert names(rig) == [] and count_slices(rig) == 0


def test_list_stays_short_for_a_service_that_keeps_crashing(rig):
    rig.start_daemon()
    send_history(rig, [time.time() - 30, time.time()], "other")
    for _ in range(200):
        send_history(rig, [time.time()])
    listed = rig.request(command="list", points=4)
    assert (len(listed["runs"]), listed["omitted"]) == (11, 190)
    assert listed["runs"][-1]["timeline"]["cpu_seconds"] == [0.01, 0, 0, 0.01]


def test_retention_deletes_slices_then_runs_and_modules(rig):
    rig.start_daemon("--retention", "2s")
    service = rig.start_service()
    service.do("ping 5", "flush")
    eventually(lambda: not rig.calls("ping"), "its calls to go")
    assert any("has been deleted" in note for note in flat(rig, "service")["notes"])
    service.finish()
    eventually(lambda: not names(rig), "the run to go")
    eventually(lambda: not any(names for _, _, names in os.walk(rig.state_dir / "modules")),
               "its files to go")


def test_max_disk_deletes_the_oldest_first(rig):
    rig.start_daemon("--max-disk", "4M")
    dice = random.Random(1)
    for number in range(24):
        with FakeAgent(rig, f"run{number}") as agent:
            agent.send(*(wire.sample(*(dice.getrandbits(40) for _ in range(100))) for _ in range(300)))
    rig.ctl("reset")
    eventually(lambda: sum(file.stat().st_size for file in rig.state_dir.glob("history*")) <= 4_000_000)
    eventually(lambda: "run0" not in names(rig))
    kept = names(rig)
    assert len(kept) > 4 and kept == [f"run{23 - age}" for age in range(len(kept))]
    assert flat(rig, "run23", last="1h")["samples"] == 300


def test_a_new_build_takes_the_place_of_its_owner_s_oldest(rig):
    """A shared daemon's quota for one user fills long before --max-disk does."""
    daemon = rig.start_daemon("--system", "--max-disk", "40M", "--retention", "60s")
    program = rig.compile("service.c", "-pg").read_bytes()
    for build in range(3):
        (rig.dir / "service").unlink()
        (rig.dir / "service").write_bytes(program + bytes([build]) * 7_000_000)
        (rig.dir / "service").chmod(0o755)
        service = rig.start_service("--name", f"build{build}", "--heap")
        service.do("ping 5")
        service.finish()
    eventually(lambda: any(copy.endswith(b"\2" * 100) for copy in rig.module_copies()), "the newest copy")
    eventually(lambda: names(rig) == ["build2", "build1"], "the oldest run to go")
    assert daemon.stop() == 0
    (rig.dir / "service").unlink()
    rig.start_daemon()
    assert rig.calls("ping", "build2") == 5


def test_seeded_kills_lose_and_repeat_nothing(rig):
    daemon = rig.start_daemon()
    services = [rig.start_service() for _ in range(2)]
    dice = random.Random(11)
    for _ in range(20):
        for service in services:
            service.do("ping 1000", "grind 0.02")
        if dice.random() < 0.5:
            with rig.connect() as peer:  # This makes it write, so that some kills land in a commit.
                peer.sendall(b'{"command": "resume", "target": "service"}\n')
        time.sleep(dice.choice((0.002, 0.3)) * dice.random())
        daemon.stop(dice.choice((signal.SIGKILL, signal.SIGKILL, signal.SIGTERM)))
        services[0].do("ping 1")
        daemon = rig.start_daemon()
        if dice.random() < 0.4:
            eventually(lambda: rig.request(command="status")["agents"] == 2)
    eventually(lambda: rig.request(command="status")["agents"] == 2)
    rows = rig.functions("service")
    assert (rows["ping"]["calls"], names(rig)) == (40_020, ["service"] * 2)
    assert rows["grind"]["total_seconds"] == about(0.8, 0.3)


def test_a_reset_and_a_pause_survive_a_kill(rig):
    daemon = rig.start_daemon()
    service = rig.start_service()
    service.do("ping 5")
    rig.ctl("reset")
    service.do("ping 7")
    rig.ctl("pause")
    daemon.stop(signal.SIGKILL)
    rig.start_daemon()
    eventually(lambda: rig.request(command="status")["agents"])
    service.do("ping 100", "fork ping 1000")
    assert (rig.calls("ping"), rig.calls("ping", "--last", "1h")) == (7, 12)


@pytest.mark.root
def test_a_full_disk_costs_nothing_once_there_is_room(rig):
    rig.state_dir.mkdir()
    private_disk = ("unshare", "--mount", "sh", "-c",
                    f'mount -t tmpfs -o size=16m none {rig.state_dir}; exec "$0"')
    daemon = rig.start_daemon(under=private_disk)
    service = rig.start_service()
    service.do("ping 1")
    assert rig.calls("ping") == 1
    filler = f"/proc/{daemon.pid}/root{rig.state_dir}/filler"
    rig.run("dd", "if=/dev/zero", f"of={filler}", "bs=4096", "count=5000", status=1)
    service.do("ping 10")
    eventually(lambda: rig.calls("ping") == 11 and not rig.json("status")["store"]["writable"])
    assert "full" in rig.json("status")["notes"][0]
    service.do("ping 100")
    assert rig.calls("ping") == 111
    os.unlink(filler)
    eventually(lambda: rig.json("status")["store"]["writable"])
    assert rig.calls("ping") == 111


def stored_history(rig):
    daemon = rig.start_daemon()
    send_history(rig, [time.time()])
    assert daemon.stop() == 0
    return rig.state_dir / "history.db"


def test_a_newer_store_is_refused_untouched(rig):
    with closing(sqlite3.connect(stored_history(rig))) as store:
        store.execute("PRAGMA user_version = 999")
    before = {file: file.read_bytes() for file in rig.state_dir.rglob("*") if file.is_file()}
    assert "newer" in rig.run(rig.install.gprofd, status=1).stderr
    assert before == {file: file.read_bytes() for file in rig.state_dir.rglob("*") if file.is_file()}


@pytest.mark.parametrize("start, end", [(0, 100), (200, 4096), (8192, 40_000)])
def test_a_damaged_store_is_set_aside(rig, start, end):
    for number in (1, 2):
        path = stored_history(rig)
        whole = path.read_bytes()
        damaged = whole[:start] + b"\xa5" * (end - start) + whole[end:]
        path.write_bytes(damaged)
        daemon = rig.start_daemon()
        assert path.with_suffix(f".db.damaged-{number}").read_bytes() == damaged
        assert "set aside" in rig.json("status")["notes"][0] and names(rig) == []
        assert daemon.stop() == 0


def test_the_first_release_s_store_is_still_read(rig):
    rig.state_dir.mkdir()
    shutil.copyfile(CHECKOUT / "tests/fixtures/history-v1.db", rig.state_dir / "history.db")
    rig.start_daemon("--retention", "36500d")
    answer = flat(rig, "fixture", labels=["route=/search", "tier=web"])
    assert (answer["samples"], flat(rig, "fixture")["samples"]) == (30, 40)
    assert [thread["name"] for thread in rig.request(command="threads")["threads"]] == ["main"]


def test_settings_outlast_an_upgrade_and_a_restart(rig):
    rig.state_dir.mkdir()
    path = shutil.copyfile(CHECKOUT / "tests/fixtures/history-v1.db", rig.state_dir / "history.db")
    pause, rate, wall, count, hold = 2, 3, 4, 5, 8
    with closing(sqlite3.connect(path)) as db, db:
        (token,) = db.execute("SELECT token FROM runs").fetchone()
        db.executemany("INSERT INTO settings VALUES (1, ?, ?, ?)",
                       [(pause, 1, 1), (rate, 50, 2), (count, 1, 3)])
        db.execute("UPDATE runs SET functions = CAST('parse*' AS BLOB)")
    daemon = rig.start_daemon("--retention", "36500d")
    with FakeAgent(rig, token=token) as agent:
        assert agent.orders == [(pause, 1), (rate, 50), (hold, 1)]
        with rig.connect() as client:
            client.sendall(b'{"command": "set", "wall": true}\n')
            eventually(lambda: agent.sync() or (wall, 1) in agent.orders)
            assert b"error" not in client.recv(4096)
    daemon.stop()
    rig.start_daemon("--retention", "36500d")
    with FakeAgent(rig, token=token) as agent:
        assert agent.orders == [(pause, 1), (rate, 50), (wall, 1), (hold, 1)]
        agent.send(wire.arc(1), flags=wire.COUNTING)
    assert any("'parse*'" in note for note in flat(rig, "fixture")["notes"])


def test_a_store_of_version_2_is_still_read(rig):
    rig.state_dir.mkdir()
    shutil.copyfile(CHECKOUT / "tests/fixtures/history-v2.db", rig.state_dir / "history.db")
    rig.start_daemon("--retention", "36500d")
    answer = flat(rig, "fixture")
    assert answer["samples"] == 40 and any("was lost when" in note for note in answer["notes"])
