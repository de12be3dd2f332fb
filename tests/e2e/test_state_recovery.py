"""A daemon whose state directory is deleted, replaced or full, and clients in other time zones."""

import json
import re
import shutil
import time
from datetime import datetime

import pytest

from harness import eventually, suspended, wire
from harness.wire import FakeAgent


def summary(rig, *arguments):
    """The calls of ping, the calls that are counted as lost, and whether a note admits a loss."""
    answer = rig.json("flat", *arguments)
    calls = sum(row["calls"] for row in answer["functions"] if row["name"] == "ping")
    return calls, answer["lost_calls"], any("was lost when" in note for note in answer["notes"])


def all_calls(rig):
    return sum(row["calls"] or 0 for row in rig.json("flat")["functions"])


def store_all(rig):
    """A change is stored before it is answered, and the agent hears of that before the next order."""
    for command in ("flat", "resume", "flat"):
        rig.ctl(command)


def stored_service(rig, calls=1000):
    service = rig.start_service()
    service.do(f"ping {calls}")
    store_all(rig)
    return service


DELETIONS = {
    "the directory": shutil.rmtree,
    "a rename": lambda path: path.rename(path.with_name("elsewhere")),
    "the store alone": lambda path: (path / "history.db").unlink(),
}


@pytest.mark.parametrize("what", DELETIONS)
def test_it_carries_on_and_counts_what_was_lost(rig, what):
    daemon = rig.start_daemon()
    rig.profile("true")
    service = stored_service(rig)
    before = all_calls(rig)
    with suspended(daemon.pid):  # or it might add a file to a directory that is being emptied
        DELETIONS[what](rig.state_dir)
    eventually(lambda: "was deleted or replaced" in daemon.log, "it to notice unasked")
    service.do("ping 7")
    assert summary(rig, "@2") == (7, before, True)
    assert "was lost" in " ".join(rig.json("status")["notes"])
    assert summary(rig, "--for", "10ms") == (0, 0, False)
    service.finish()
    assert daemon.stop() == 0
    rig.start_daemon()
    assert summary(rig, "service") == (7, before, True)


def test_a_run_that_begins_just_afterwards_is_whole(rig):
    stored_service(rig).finish()
    with suspended(rig.daemon_pid()):
        shutil.rmtree(rig.state_dir)
    rig.profile(rig.dir / "service", input="ping 5\n")
    assert summary(rig, "@2") == (5, 0, False)
    assert summary(rig, "service", "--last", "1h") == (5, 0, True)


def test_a_run_keeps_its_settings_and_a_waiting_report_is_told(rig):
    service = stored_service(rig)
    rig.ctl("pause")
    with rig.connect() as peer:
        peer.sendall(b'{"command": "flat", "for": "1h"}\n')
        rig.ctl("flat")
        with suspended(rig.daemon_pid()):
            shutil.rmtree(rig.state_dir)
        assert "ask again" in json.loads(peer.makefile().readline())["error"]["message"]
    rig.ctl("flat")
    service.do("ping 1", "fork ping 10")
    assert summary(rig)[0] == 0


def test_agents_tell_of_a_deletion_while_no_daemon_ran(rig):
    daemon = rig.start_daemon()
    stored_service(rig)
    before = all_calls(rig)
    assert daemon.stop() == 0
    shutil.rmtree(rig.state_dir)
    rig.start_daemon()
    eventually(lambda: rig.json("status")["agents"])
    assert summary(rig) == (0, before, True)


def test_an_older_agent_s_numbers_tell_of_it(rig):
    rig.start_daemon()
    with FakeAgent(rig) as agent:
        agent.number = 40
        agent.send(wire.sample())
    assert summary(rig) == (0, 0, True)


def test_an_older_copy_takes_its_place(rig):
    daemon = rig.start_daemon()
    service = stored_service(rig)
    assert daemon.stop() == 0
    shutil.copytree(rig.state_dir, rig.dir / "backup", symlinks=True)
    daemon = rig.start_daemon()
    eventually(lambda: rig.json("status")["agents"])
    service.do("ping 100")
    store_all(rig)
    with suspended(daemon.pid):
        rig.state_dir.rename(rig.dir / "newer")
        (rig.dir / "backup").rename(rig.state_dir)
    rig.ctl("flat")
    service.do("ping 1")
    assert summary(rig) == (1001, 0, True)


def test_the_store_s_log_is_deleted_at_no_cost(rig):
    service = stored_service(rig)
    (rig.state_dir / "history.db-wal").unlink()
    service.do("ping 1")
    assert summary(rig) == (1001, 0, False)


def test_it_waits_for_a_path_that_it_cannot_use(rig):
    daemon = rig.start_daemon()
    service = stored_service(rig)
    with suspended(daemon.pid):
        shutil.rmtree(rig.state_dir)
        rig.state_dir.touch()
    assert "cannot be begun again" in rig.ctl("flat", status=1).stderr
    service.do("ping 7", "flush")
    assert not rig.json("status")["store"]["writable"]
    rig.state_dir.unlink()
    assert summary(rig)[::2] == (7, True)


def test_under_systemd_it_exits_so_as_to_be_given_a_new_directory(rig):
    daemon = rig.start_daemon(env={"STATE_DIRECTORY": rig.state_dir})
    with suspended(daemon.pid):
        shutil.rmtree(rig.state_dir)
        rig.state_dir.touch()
    assert daemon.wait() == 1 and "cannot be begun again" in daemon.log


def remove_copies(folder):
    for file in folder.glob("*-*"):
        file.unlink()


def has_copy(rig):
    return (rig.dir / "service").read_bytes() in rig.module_copies()


@pytest.mark.parametrize("damage", [shutil.rmtree, remove_copies])
def test_deleted_copies_are_taken_again_from_a_live_process(rig, damage):
    daemon = rig.start_daemon()
    service = rig.start_service()
    service.do("ping 5", "flush")
    eventually(lambda: has_copy(rig))
    with suspended(daemon.pid):
        damage(rig.state_dir / "modules")
    eventually(lambda: has_copy(rig), "the copy to be taken again")
    service.finish()
    assert daemon.stop() == 0
    rig.start_daemon()
    assert summary(rig) == (5, 0, False)


def test_an_ended_run_says_why_it_has_no_names_until_its_program_runs_again(rig):
    daemon = rig.start_daemon()
    program = rig.compile("service.c", "-pg")
    rig.profile(program, input="ping 5\nflush\n")
    assert daemon.stop() == 0
    rig.start_daemon()
    shutil.rmtree(rig.state_dir / "modules")
    assert "copy of it was deleted" in " ".join(rig.json("flat")["notes"])
    rig.profile(program, input="ping 7\nflush\n")
    assert (rig.calls("ping", "service"), rig.calls("ping", "service~1")) == (7, 5)


@pytest.mark.root
@pytest.mark.parametrize("how", ["shutdown", "SIGTERM"])
def test_stopping_on_a_full_disk_fails_and_says_what_was_not_stored(rig, how):
    rig.state_dir.mkdir()
    daemon = rig.start_daemon(under=("unshare", "--mount", "sh", "-c",
                                     f'mount -t tmpfs -o size=16m none {rig.state_dir}; exec "$0"'))
    filler = f"/proc/{daemon.pid}/root{rig.state_dir}/filler"
    rig.run("dd", "if=/dev/zero", f"of={filler}", "bs=4096", "count=5000", status=1)
    rig.profile(rig.compile("service.c", "-pg"), input="ping 5\nflush\n")
    said = rig.ctl("shutdown", status=1).stderr if how == "shutdown" else daemon.terminate()
    assert daemon.wait() == 1
    for words in ("history of service (@1)", "was not stored", "full", "profiled files"):
        assert words in daemon.log and words in (said or daemon.log)


def test_times_in_errors_and_notes_are_in_the_client_s_zone(rig):
    rig.start_daemon(env={"TZ": "WEST+7"})
    started = int(time.time()) - 100
    with FakeAgent(rig, started=started) as agent:
        agent.send(wire.sample(), end=started + 1)
    empty = ("--from", "60s ago", "--to", "50s ago")
    east = dict(env={"TZ": "EAST-5:30"})
    rig.ctl("save", *empty, "-o", "empty.gprof")

    def first_time(sentence):
        return datetime.fromisoformat(re.search(r"data\s+from\s+(\S+\s+\S+)", sentence)[1])

    sentences = [rig.ctl("flat", "--to", "1h ago", status=1, **east).stderr,
                 *(rig.json("flat", *how, **east)["notes"][0] for how in (empty, ["empty.gprof"]))]
    for moment in map(first_time, sentences):
        assert (moment.timestamp(), str(moment.utcoffset())) == (started, "5:30:00")
    unmoved = first_time(rig.request(command="flat", to="1h ago")["error"]["message"])
    assert unmoved.timestamp() == started and unmoved.utcoffset().total_seconds() == -7 * 3600
