"""Stacks of every kind, as a user gets them."""

import platform

import pytest

ENTRY_POINTS = ("_start", "clone", "thread_start", "start_context", "startcontext", "[libc.so")


def stacks_of_work(rig, scene, *arguments, flags=(), source="stacks"):
    rig.profile(rig.compile(f"hazards/{source}.c", *flags), scene, *arguments, run_options=("--rate", 250))
    stacks = [stack[:stack.index("work")] for stack in rig.stacks() if "work" in stack]
    assert stacks
    return stacks


def holds_in_order(stack, names):
    remaining = iter(stack)
    return all(name in remaining for name in names)


@pytest.mark.parametrize("source, scene, callers", [
    ("stacks", "works_on_large_signal_stack", ["main", "works_on_large_signal_stack", "work_in_handler"]),
    ("stacks", "switches_stacks", ["coroutine_main"]),
    ("stacks", "runs_generated_code", ["main", "runs_generated_code"]),
    ("stacks", "small_thread_stack", ["work_at_stack_end"]),
    ("signals", "blocks_all_in_workers", ["work_on_thread"]),
])
def test_stack_reaches_its_entry_point(rig, source, scene, callers):
    for stack in stacks_of_work(rig, scene, source=source):
        assert any(name in stack[0] for name in ENTRY_POINTS) and holds_in_order(stack, callers), stack


def test_a_handler_on_a_small_signal_stack_is_charged_to_the_code_it_interrupted(rig):
    rig.profile(rig.compile("hazards/stacks.c"), "works_on_signal_stack", run_options=("--rate", 250))
    assert any("works_on_signal_stack" in stack for stack in rig.stacks())
    assert not any("work_in_handler" in stack for stack in rig.stacks())


@pytest.mark.parametrize("flags", [
    ["-fomit-frame-pointer"],
    ["-pg"],
    ["-fno-omit-frame-pointer", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"],
], ids=["tables", "pg", "frame-pointers-only"])
def test_deep_stack_keeps_every_frame(rig, flags):
    for stack in stacks_of_work(rig, "recurses", 700, flags=flags):
        assert stack[0] == "_start" and "main" in stack and stack.count("descend") == 701


def test_too_deep_a_stack_is_marked(rig):
    for stack in stacks_of_work(rig, "recurses", 5000):
        assert stack[0] == "[truncated]" and stack.count("descend") >= 512


def test_stack_that_cannot_be_followed_is_marked(rig):
    assert {stack[0] for stack in stacks_of_work(rig, "runs_misleading_code")} == {"[truncated]"}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="entries are patched only on x86-64")
@pytest.mark.parametrize("protection", ["none", "full"])
def test_stacks_are_whole_while_counting(rig, protection):
    flags = rig.run("pkg-config", "--variable=count_cflags", "gprof-agent").stdout.split()
    service = rig.start_service("--count", "--rate", 250, flags=[*flags, f"-fcf-protection={protection}"])
    service.do("ping 100000000")
    assert rig.calls("ping") == 100_000_000
    stacks = [stack for stack in rig.stacks() if "[unsampled]" not in stack and stack != ("[profiler]",)]
    # A rare sample falls in the constructors, which the loader calls.
    assert {stack[0] for stack in stacks} - {"_dl_start_user"} == {"_start"}
