"""Kernel frames. Where the system refuses them, each test checks that the reports say why."""

import re
import struct
from pathlib import Path

import pytest
from harness import about

NOBODY = 65534
CURE = re.compile("CAP_PERFMON|CONFIG_PERF_EVENTS")


@pytest.fixture
def program(rig):
    return rig.compile("kernel/system_time.c", "-ldl")


def is_permitted(rig, **options):
    return rig.run(rig.compile("kernel/may_sample.c"), status=None, **options).returncode == 0


def shows_names():
    with open("/proc/kallsyms") as symbols:
        return any(int(line.split()[0], 16) for line in symbols)


def notes(rig, *arguments):
    return " ".join(rig.json("flat", *arguments)["notes"])


def has_frames(rig):
    """Whether the run should have named kernel frames. If not, it must have said why."""
    if not is_permitted(rig):
        assert CURE.search(notes(rig))
        return False
    assert ("CAP_SYSLOG" in notes(rig)) != shows_names()
    return shows_names()


def share(stacks, within, *names):
    """Of the samples in one function, the part that has all of these too."""
    inside = {stack: count for stack, count in stacks.items() if within in stack}
    return sum(count for stack, count in inside.items() if set(names) <= set(stack)) / sum(inside.values())


def assert_total_is_true(rig):
    used = sum(row["cpu_seconds"] for row in rig.json("threads")["threads"])
    own = rig.functions().get("[profiler]", {"self_seconds": 0})["self_seconds"]
    assert rig.json("flat")["total_seconds"] - own == about(used, 0.03)


def test_system_calls_and_faults_stand_on_their_callers(rig, program):
    rig.profile(program, "reads", "faults", "computes", run_options=["--kernel"])
    functions, stacks = rig.functions(), rig.stacks()
    for scene in ("reads", "faults", "computes"):
        assert functions[scene]["total_seconds"] == about(0.4, 0.2)
    assert_total_is_true(rig)
    if not has_frames(rig):
        return
    assert functions["vfs_read"]["module"] == "[kernel]"
    assert share(stacks, "reads", "_start", "main", "vfs_read") > 0.8
    assert share(stacks, "faults", "_start", "handle_mm_fault") > 0.1
    assert functions["computes"]["self_seconds"] == about(0.4, 0.2)
    assert all(stack.index("read_random") < stack.index("vfs_read")
               for stack in stacks if "reads" in stack and "vfs_read" in stack)

    # Only names are kept, so a reboot changes nothing, and a file gives no address away.
    rig.ctl("save", "-o", "kept.gprof")
    rig.ctl("shutdown")
    rig.start_daemon()
    assert rig.stacks() == rig.stacks("kept.gprof") == stacks
    symbols = Path("/proc/kallsyms").read_text()
    address = int(re.search(r"^(\w+) T vfs_read$", symbols, re.M)[1], 16)
    stored = b"".join(path.read_bytes() for path in rig.state_dir.iterdir() if path.is_file())
    assert stored and struct.pack("Q", address)[2:] not in stored


def test_any_rate_is_real_and_work_between_ticks_is_seen(rig, program):
    done = rig.profile(program, "between_ticks", run_options=["--kernel", "--rate", "1000"])
    if has_frames(rig):
        flat = rig.json("flat")
        assert "tick" not in done.stderr + notes(rig)
        functions = rig.functions()
        assert flat["samples"] + flat["lost_samples"] >= 900 * functions["main"]["total_seconds"]
        assert functions["after_tick"]["total_seconds"] == about(float(done.stdout), 0.25)


def test_no_system_call_is_interrupted(rig, program):
    rig.profile(program, "waits", run_options=["--kernel", "--rate", "1000"])
    assert not has_frames(rig) or "vfs_read" in rig.functions()


def test_threads_children_and_deep_stacks(rig, program):
    rig.profile(program, "threads", "forks", "deep", run_options=["--kernel", "--rate", "200"])
    assert_total_is_true(rig)
    if has_frames(rig):
        stacks = rig.stacks()
        assert share(stacks, "worker", "vfs_read") > 0.7
        assert share(stacks, "descend", "_start", "vfs_read") > 0.7
        rig.profile(program, "too_deep", run_options=["--kernel"])
        assert share(rig.stacks(), "descend", "[truncated]") > 0.8
        assert "over 62 KB" in notes(rig)


def test_a_sample_has_the_labels_of_its_moment(rig, program):
    rig.profile(program, "labels", run_options=["--kernel", "--rate", "1000"])
    for role, other in (("reader", "thinker"), ("thinker", "reader")):
        functions = rig.functions("--label", f"role={role}")
        assert f"as_{role}" in functions and f"as_{other}" not in functions
    assert not has_frames(rig) or "vfs_read" in rig.functions("--label", "role=reader")


def test_it_is_switched_in_a_live_process(rig, program):
    child = rig.start_profiled(program, *["pauses", "reads"] * 3, "pauses")
    assert child.read_line() == "waiting"
    permitted = is_permitted(rig)
    for setting in (None, "on", "off"):
        if setting:
            is_refused = setting == "on" and not permitted
            answer = rig.ctl("set", "--kernel", setting, status=int(is_refused))
            assert bool(CURE.search(answer.stderr)) == is_refused
        rig.ctl("reset")
        child.write_line("")
        assert child.read_line() == "waiting"
        functions = rig.functions()
        assert functions["reads"]["total_seconds"] == about(0.4, 0.2)
        is_on = setting == "on" and permitted
        assert any(row["module"] == "[kernel]" for row in functions.values()) == is_on
        assert ("perf_event" in Path(f"/proc/{child.pid}/maps").read_text()) == is_on


def test_a_filter_that_kills_for_it_is_never_met(rig, program):
    child = rig.start_profiled(program, "forbids_perf", "pauses", "forks", "reads")
    assert child.read_line() == "waiting"
    assert "seccomp" in rig.ctl("set", "--kernel", "on", status=1).stderr
    child.write_line("")
    child.finish()
    assert rig.functions()["reads"]["total_seconds"] == about(0.4, 0.2)
    assert "seccomp" in notes(rig)


@pytest.mark.root
def test_it_ends_with_the_privilege(rig, program):
    child = rig.start_profiled(program, "reads", "drops_root", "pauses", "faults", run_options=["--kernel"])
    assert child.read_line() == "waiting"
    permitted = is_permitted(rig, uid=NOBODY)
    assert ("perf_event" in Path(f"/proc/{child.pid}/maps").read_text()) == permitted
    child.write_line("")
    child.finish()
    assert rig.functions()["faults"]["total_seconds"] == about(0.4, 0.2)
    assert bool(CURE.search(notes(rig))) != permitted


@pytest.mark.root
def test_hidden_addresses_give_no_names(rig, program):
    without = ("setpriv", "--bounding-set=-syslog", "--inh-caps=-syslog")
    rig.profile(*without, program, "reads", run_options=["--kernel"])
    is_hidden = not int(rig.run(*without, "grep", "-m1", " T ", "/proc/kallsyms").stdout.split()[0], 16)
    if not is_permitted(rig):
        assert CURE.search(notes(rig))
        return
    assert ("CAP_SYSLOG" in notes(rig)) == is_hidden
    assert share(rig.stacks(), "reads", "[kernel]" if is_hidden else "vfs_read") > 0.8


@pytest.mark.root
def test_a_modules_names_are_read_and_outlast_the_symbols_that_gave_them(rig, program):
    """The process sees vfs_read as a module's function. The daemon never does, as after a reboot."""
    symbols = Path("/proc/kallsyms").read_text()
    line = re.search(r"^(\w+) T vfs_read\n", symbols, re.M)
    (rig.dir / "kallsyms").write_text(symbols.replace(line[0], "") + f"{line[1]} t fakefs_read\t[fakefs]\n")
    script = f"mount --bind kallsyms /proc/kallsyms; exec {program} reads"
    rig.profile("unshare", "--mount", "sh", "-ec", script, run_options=["--kernel"])
    if has_frames(rig):
        rig.ctl("shutdown")
        rig.start_daemon()
        assert share(rig.stacks(), "reads", "main", "fakefs_read") > 0.8
        assert rig.functions()["fakefs_read"]["module"] == "[kernel]"


def test_run_and_doctor_say_what_is_needed(rig):
    permitted = is_permitted(rig)
    assert bool(CURE.search(rig.profile("true", run_options=["--kernel"]).stderr)) != permitted
    report = rig.ctl("doctor").stdout
    assert "Kernel:" in report and bool(CURE.search(report)) != permitted
