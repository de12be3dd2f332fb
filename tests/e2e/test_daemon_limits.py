"""What the daemon refuses or leaves out, and that it says so."""

import time

from harness import eventually, wire
from harness.wire import FakeAgent

COUNTED_CODE = 80


def notes(rig, command="flat", **fields):
    return " ".join(rig.request(command=command, **fields)["notes"])


def test_a_module_with_no_file_needs_an_id_in_range(rig):
    daemon = rig.start_daemon()
    for number in (0, 65536):
        agent = FakeAgent(rig)
        with agent.peer:
            agent.send(wire.jit_module(number))
            eventually(lambda: f"id is {number}, and must be 1 to 65535" in daemon.log)


def test_labels_are_cut_even_if_the_catalog_has_their_bytes(rig):
    pairs = {f"key{number}": "value" for number in range(33)}
    same_bytes = wire.frame(COUNTED_CODE, bytes(8), wire.texts(*sum(pairs.items(), ())))
    rig.start_daemon()
    with FakeAgent(rig) as agent:
        agent.send(same_bytes, wire.labels(1, **pairs), wire.sample(labels=1))
    assert rig.request(command="flat", labels=["key31=value"])["samples"] == 1
    assert not rig.request(command="flat", labels=["key32=value"]).get("samples")


def test_notes_that_are_left_out_leave_a_note(rig):
    rig.start_daemon()
    now = time.time()
    with FakeAgent(rig, started=now - 600) as agent:
        agent.send(*(wire.note(f"Note {number}.") for number in range(64)), end=now - 300)
        agent.send(wire.note("One more."), end=now)
    assert "Further notes" in notes(rig)
    assert "too many different notes" in notes(rig, last=200)


def test_a_choice_of_functions_is_one_glob(rig):
    """Joining many takes the square of their number, on the loop."""
    rig.start_daemon()
    for key in ("functions", "module"):
        assert "newline" in rig.request(command="count", on=True, **{key: "one\ntwo"})["error"]["message"]


def test_one_process_s_timeline_says_that_its_memory_is_the_run_s(rig):
    service = rig.start_service()
    service.do("flush")
    assert "whole run" not in notes(rig, "timeline", target=service.pid)
    service.do("fork grind 0.05")
    assert "whole run" in notes(rig, "timeline", target=service.pid)
    assert "whole run" not in notes(rig, "timeline", target="service")
