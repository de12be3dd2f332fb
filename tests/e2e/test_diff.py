"""Saved files, and comparing them, runs, labels and windows."""

import time

import pytest

from harness import CHECKOUT, about

FIRST_RELEASE = CHECKOUT / "tests/fixtures/errands-v1.gprof"


@pytest.fixture(scope="module")
def saved(module_rig):
    """Files from several builds, whose binaries and daemon are gone."""
    runs = {"base": ("-O2", 1000, 200), "same": ("-O0", 1000, 200), "more": ("-O1", 1100, 200),
            "deeper": ("-O2", 1000, 400), "audited": ("-O2", 1000, 200, 150)}
    for name, (level, *arguments) in runs.items():
        program = module_rig.compile("client/errands.c", "-pg", level, name=name)
        module_rig.profile(program, *arguments, run_options=["-o", f"{name}.gprof"])
        program.unlink()
    module_rig.profile(module_rig.compile("client/errands.c"), 1, 1, run_options=["-o", "plain.gprof"])
    module_rig.ctl("shutdown")
    yield module_rig
    assert module_rig.daemon_pid() is None


def changes(rig, *arguments):
    return {row["name"]: row for row in rig.json("diff", *arguments)["functions"]}


@pytest.mark.parametrize("new, options, status, said", [
    ("same", ["0"], 0, ""), ("more", ["10"], 0, ""), ("more", ["9.9%"], 3, "fetch grew by 10.0%"),
    ("more", ["5", "--min-calls", "1101"], 0, ""), ("more", ["5", "--functions", "desc*"], 0, ""),
    ("more", ["5", "--functions", "fecth"], 1, "fecth"), ("deeper", ["50"], 3, "descend grew"),
    ("audited", ["1000"], 3, "audit is new"), ("audited", ["0", "--min-calls", "151"], 0, ""),
    ("plain", ["5"], 1, "plain.gprof has none")])
def test_the_gate(saved, new, options, status, said):
    result = saved.ctl("diff", "base.gprof", f"{new}.gprof", "--fail-above", *options, status=status)
    assert said in result.stderr and bool(said) == bool(result.stderr)


def test_text_says_what_each_side_covers_and_what_changed(saved):
    text = saved.ctl("diff", "base.gprof", "more.gprof", "--flame", "change.html").stdout
    assert text.startswith("Base: base.gprof, ") and "New:  more.gprof, " in text
    assert [line.split()[-4:] for line in text.splitlines() if line.endswith(" fetch")] == [
        ["1000", "1100", "+10.0%", "fetch"]]
    assert "descend" in (saved.dir / "change.html").read_text()
    both = saved.ctl("diff", "base.gprof", "more.gprof", "--json", "--flame", "-")
    assert "descend" in both.stdout and "--json is left out" in both.stderr


def test_a_file_of_the_first_release_still_reads(rig):
    descend = rig.functions(FIRST_RELEASE)["descend"]
    assert (descend["calls"], descend["recursive_calls"], descend["total_seconds"]) == (1, 3, about(0.05))
    assert rig.calls("fetch", FIRST_RELEASE, "--label", "release=first", "--thread", "errands") == 1000
    (source,) = (file for file in rig.json("annotate", FIRST_RELEASE)["files"] if "errands.c" in file["path"])
    assert source["lines"] and rig.daemon_pid() is None


def test_what_a_file_cannot_do_is_explained(saved):
    whole = (saved.dir / "base.gprof").read_bytes()
    (saved.dir / "cut.gprof").write_bytes(whole[:-9])
    assert "cut.gprof is damaged" in saved.ctl("flat", "cut.gprof", status=1).stderr
    assert "absent.gprof" in saved.ctl("diff", "base.gprof", "absent.gprof", status=1).stderr
    assert "--last" in saved.ctl("flat", "base.gprof", "--last", "1s", status=1).stderr
    assert "needs a run" in saved.ctl("pause", "base.gprof", status=1).stderr


def test_a_file_can_be_narrowed_into_another(saved):
    saved.ctl("save", "base.gprof", "--ignore", "fetch", "-o", "narrow.gprof")
    assert (saved.calls("fetch", "narrow.gprof"), saved.calls("descend", "narrow.gprof")) == (0, 1)


def test_labels_of_one_run(rig):
    service = rig.start_service()
    service.do("label route /a", "grind 0.1", "crunch 0.2", "label route /b", "grind 0.7", "crunch 0.2")
    rows = changes(rig, "service", "service", "--base-label", "route=/a", "--label", "route=/b")
    assert [rows["grind"][side]["self_seconds"] for side in ("base", "new")] == [about(0.1), about(0.7)]
    assert (rows["grind"]["self_within_noise"], rows["crunch"]["self_within_noise"]) == (False, True)
    assert next(iter(rows)) == "grind"


def test_windows_per_second_and_a_file_against_a_run(rig):
    service = rig.start_service()
    service.do("ping 600")
    rig.ctl("save", "-o", "early.gprof")
    middle = int(time.time()) + 2
    time.sleep(middle + 1.1 - time.time())
    service.do("ping 900")
    service.finish()

    windows = ["service", "service", "--base-to", f"@{middle}", "--from", f"@{middle}"]
    for arguments in (windows, [*windows, "--flame", "f.html"], ["early.gprof", "service", *windows[-2:]]):
        ping = changes(rig, *arguments)["ping"]
        assert (ping["base"]["calls"], ping["new"]["calls"]) == (600, 900)

    rates = rig.json("diff", *windows, "--per-second")
    (ping,) = (row for row in rates["functions"] if row["name"] == "ping")
    assert rates["new"]["calls_divisor"] > 1
    assert ping["new"]["calls"] * rates["new"]["calls_divisor"] == pytest.approx(900)
