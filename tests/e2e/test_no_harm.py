"""A program behaves under the profiler as it does alone. Each scene checks its own world."""

import platform
import re
import signal
import time

import pytest

from harness import about, eventually

WORK_SECONDS = 0.2
FAST = ("--rate", "1000")
MFENTRY = ["-mfentry"] if platform.machine() == "x86_64" else []


def seconds_in_work(rig):
    rows = rig.functions()
    work = rows.get("work()") or rows.get("work")
    assert work, rig.ctl("flat").stdout
    return work["total_seconds"]


def start_attached(rig, program, *arguments, at="start"):
    child = rig.start(program, *arguments, env={"ATTACH_AT": at})
    assert child.read_line() == "ready"
    rig.ctl("attach", *FAST, child.pid)
    child.write_line("")
    return child


def behaves_alike(rig, program, *arguments, sampled=True, attach_at="start"):
    """Alone, attached to, and under `run`."""
    attached = start_attached(rig, program, *arguments, at=attach_at)
    alone = rig.run(program, *arguments, timeout=60)
    assert (attached.stdout.read(), attached.wait(60), attached.log) == (alone.stdout, 0, alone.stderr)
    if sampled and "resets_and_execs" not in arguments:
        assert WORK_SECONDS / 2 < seconds_in_work(rig) < 2 * WORK_SECONDS

    profiled = rig.profile(program, *arguments, run_options=FAST, timeout=60)
    complaints = re.sub(r"gprofctl: the kernel's tick limits .*\n", "", profiled.stderr)
    assert (profiled.stdout, complaints) == (alone.stdout, alone.stderr)
    if sampled:
        assert seconds_in_work(rig) == about(WORK_SECONDS)


@pytest.mark.parametrize("source, scene", [
    ("signals", "resets_and_execs"),
    ("signals", "profiles_itself"),
    ("signals", "waits_for_signals"),
    ("signals", "blocks_all_in_workers"),
    ("signals", "cancels_threads"),
    ("signals", "dies_of_sigpipe"),
    ("signals", "gets_stray_timer_signals"),
    ("processes", "main_leaves_first"),
    ("processes", "takes_every_descriptor"),
    ("processes", "shows_descriptors"),
    ("processes", "closes_a_pipe"),
    ("processes", "spawns"),
    ("processes", "execs_from_a_thread"),
    ("processes", "exits_while_forking"),
    ("processes", "main_leaves_c11_thread"),
    ("stacks", "small_signal_stack"),
    ("stacks", "fills_signal_stack"),
    ("stacks", "jumps_off_signal_stack"),
    ("stacks", "small_thread_stack"),
    ("stacks", "switches_stacks"),
    ("stacks", "jumps_out_of_handlers"),
    ("stacks", "runs_misleading_code"),
    ("allocator", "allocates"),
    *(pytest.param("privileges", scene, marks=pytest.mark.root) for scene in [
        "changes_namespaces", "starts_a_pid_namespace", "keeps_capabilities", "drops_root_everywhere",
        "changes_uid_while_busy", "forks_in_a_jail"]),
])
def test_program_is_unharmed_and_sampled(rig, source, scene):
    behaves_alike(rig, rig.compile(f"hazards/{source}.c"), scene)


@pytest.mark.parametrize("source, scene", [
    ("signals", "uses_a_timer_thread"),
    ("stacks", "unusable_signal_stack"),
    ("stacks", "works_on_signal_stack"),
    ("processes", "runs_out_of_everything"),
    ("privileges", "filters_one_thread"),
    ("privileges", "filters_all_threads"),
])
def test_program_is_unharmed_where_samples_may_be_lost(rig, source, scene):
    behaves_alike(rig, rig.compile(f"hazards/{source}.c"), scene, sampled=False)


@pytest.mark.parametrize("scene", ["small_signal_stack", "fills_signal_stack", "unusable_signal_stack"])
def test_signal_stack_that_is_older_than_the_attach(rig, scene):
    start_attached(rig, rig.compile("hazards/stacks.c"), scene, at="work").finish()


@pytest.mark.parametrize("scene", ["locks_first", "locks_last", "locks_unseen"])
def test_allowance_of_locked_memory_is_all_the_hosts(rig, scene):
    behaves_alike(rig, rig.compile("hazards/locked_memory.c"), scene)


@pytest.mark.parametrize("compiler, flags", [("gcc", []), ("gcc", MFENTRY), ("clang", [])])
def test_hook_keeps_arguments_and_errno(rig, compiler, flags):
    program = rig.compile("hazards/registers.c", "-O1", "-pg", *flags, compiler=compiler)
    rig.profile(program, "passes_arguments")
    rows = rig.functions()
    assert (rows["with_varargs"]["calls"], rows["realigned"]["calls"]) == (1000, 10)


@pytest.mark.parametrize("mode", [(), ("--wall",)], ids=["cpu", "wall"])
def test_no_call_is_interrupted(rig, mode):
    child = rig.start_profiled(rig.compile("hazards/signals.c"), "never_retries", run_options=FAST + mode)
    assert child.read_line() == "ready"
    for command in ("pause", "resume", "set --rate 500", "set --wall on", "flat --for 300ms", "detach"):
        rig.ctl(*command.split())
    child.finish()


def test_own_malloc_built_with_pg(rig):
    rig.profile(rig.compile("hazards/allocator.c", "-pg"), "allocates", run_options=FAST)
    assert 400_000 <= rig.calls("take") < 400_100


def test_sampling_inside_every_lock(rig):
    library = rig.compile("hazards/plugin.c", "-shared", "-fPIC")
    behaves_alike(rig, rig.compile("hazards/locks.cc"), "takes_every_lock", library)


def test_huge_static_tls(rig):
    behaves_alike(rig, rig.compile("hazards/stacks.c", "-DHUGE_TLS"), "only_works")


def test_dlopen_searches_from_its_caller(rig):
    (rig.dir / "plugins/private").mkdir(parents=True)
    for name, flags in [("first.so", ["-Wl,-rpath,$ORIGIN/private"]), ("private/second.so", [])]:
        rig.compile("hazards/plugin.c", "-shared", "-fPIC", *flags, name=f"plugins/{name}")
    behaves_alike(rig, rig.compile("hazards/libraries.c"), "searches_by_origin")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitizer_builds_run(rig, compiler, sanitizer):
    """A sanitizer keeps a pointer to libc's pthread_create, so after an attach new threads are found late."""
    program = rig.compile("hazards/signals.c", f"-fsanitize={sanitizer}", compiler=compiler)
    behaves_alike(rig, program, "blocks_all_in_workers", attach_at="work")


def test_a_thread_from_before_an_attach_keeps_its_last_samples(rig):
    start_attached(rig, rig.compile("hazards/signals.c"), "blocks_all_in_workers", at="work").finish()
    assert seconds_in_work(rig) == about(WORK_SECONDS)


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL], ids=["stopped", "killed"])
def test_program_outlives_its_daemon(rig, fate):
    daemon = rig.start_daemon()
    service = rig.start_service(*FAST, restore_signals=True)
    service.do("ping 3", "flush")
    daemon.send_signal(fate)
    service.do("grind 0.6", "fork ping 1", "thread helper grind 0.1")
    service.child.stdin.close()
    began = time.monotonic()
    eventually(lambda: service.child.poll() is not None)
    assert service.child.returncode == 0
    assert time.monotonic() - began < 5, "its exit may wait a second, and the machine may be busy"
