"""Counting in programs that were not built for it, by patching them as they run."""

import re
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import CHECKOUT, PROGRAMS, Service, eventually, process_cpu_seconds

pytestmark = pytest.mark.x86_64

PATCHABLE = "-fpatchable-function-entry=18,16"
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")

# Each is called twice in a round.
SHAPES = ["one_byte_pushes", "jumps_on", "reads_a_global", "has_a_cold_part", "passes_the_carry",
          "changes_what_it_saved", "makes_a_frame", "calls_at_once", "branches_at_once", "borrows_room",
          "lends_room"]
NEVER_COUNTED = ["loops_to_its_entry", "switches_in_a_loop", "takes_the_carry", "is_too_small"]
ONLY_FROM_THE_START = "has_only_short_instructions"


def start_caller(rig, *run_options):
    program = rig.compile("patch/caller.c", PROGRAMS / "patch/shapes.S")
    return Service(rig.start_profiled(program, run_options=run_options))


def switch(rig, on):
    answer = rig.request(command="count", on=on)
    assert "error" not in answer, answer
    return answer


def code_of(pid):
    """The permissions and bytes of each executable mapping of a file."""
    rows = [row.split() for row in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    code = {}
    with open(f"/proc/{pid}/mem", "rb") as memory:
        for row in rows:
            if "x" in row[1] and row[-1].startswith("/"):
                start, end = (int(number, 16) for number in row[0].split("-"))
                memory.seek(start)
                code[row[-1], start, row[1]] = memory.read(end - start)
    return code


def address_of(service, function):
    program = f"/proc/{service.pid}/exe"
    offset = re.search(rf"(\w+) T {function}\n", subprocess.check_output(["nm", program], text=True))[1]
    start = re.search(r"(?m)^(\w+)-.*/caller$", Path(f"/proc/{service.pid}/maps").read_text())[1]
    return int(start, 16) + int(offset, 16)


def arcs_of(rig, *arguments):
    return {(arc["caller"], arc["callee"]): arc["calls"] for arc in rig.json("graph", *arguments)["arcs"]}


def after_choosing(rig, choice, *argv):
    """Runs a program that counts this choice from its start."""
    shell = rig.start_profiled("sh", "-c", 'echo ready; read line; exec "$@"', "-", *argv)
    assert shell.read_line() == "ready"
    rig.ctl("count", "on", *choice)
    output, _ = shell.communicate("\n", 60)
    assert shell.returncode == 0, shell.log
    return output


@pytest.mark.parametrize("from_the_start", [False, True], ids=["live", "start"])
def test_every_shape_of_entry_is_exact_or_unknown(rig, from_the_start):
    service = start_caller(rig, *(["--count", "--paused"] if from_the_start else []))
    before = code_of(service.pid)
    if from_the_start:
        rig.ctl("resume")
    else:
        assert re.search(r"counting \d+ of \d+ functions", rig.ctl("count", "on").stderr)
    service.do("call 1000")
    rig.ctl("count", "off")
    service.do("call 50")

    calls = {name: row["calls"] for name, row in rig.functions().items()}
    assert [calls[name] for name in SHAPES] == [2000] * len(SHAPES)
    assert (calls["only_returns"], calls["jumped_to"]) == (1000, 4000)
    assert [calls.get(name) for name in NEVER_COUNTED] == [None] * len(NEVER_COUNTED)
    assert calls.get(ONLY_FROM_THE_START) == (2000 if from_the_start else None)
    arcs = arcs_of(rig)
    assert (arcs["jumps_on", "jumped_to"], arcs["call_by_pointer", "branches_at_once"]) == (2000, 1000)
    assert (code_of(service.pid) == before) != from_the_start
    service.finish()


def move_slots(service, count, new_count):
    """Changes each call site's count, and the part of it that was collected. Returns how many there were."""
    moved = 0
    with open(f"/proc/{service.pid}/mem", "r+b", buffering=0) as memory:
        for start, end in re.findall(r"(?m)^(\w+)-(\w+) rw-p \w+ 00:00 0 *$",
                                     Path(f"/proc/{service.pid}/maps").read_text()):
            memory.seek(int(start, 16))
            contents = memory.read(int(end, 16) - int(start, 16))
            for slot in re.finditer(re.escape(struct.pack("II", count, count)), contents):
                memory.seek(int(start, 16) + slot.start())
                moved += memory.write(struct.pack("II", new_count, new_count)) > 0
    return moved


def test_a_count_stays_exact_past_32_bits(rig):
    service = start_caller(rig)
    switch(rig, True)
    service.do("call 12347")
    assert rig.calls("only_returns") == 12347
    assert move_slots(service, 12347, 2**32 - 50) > len(SHAPES)
    service.do("call 50")
    assert rig.calls("only_returns") == 12397
    service.do("call 3")
    assert (rig.calls("only_returns"), rig.calls("one_byte_pushes")) == (12400, 24800)


def test_a_call_that_crosses_a_cache_line_has_a_slot_too(rig):
    service = start_caller(rig)
    switch(rig, True)
    service.do("call 1", "split 12347")
    assert arcs_of(rig)["calls_from_every_offset", "called_from_every_offset"] == 64 * 12347
    assert move_slots(service, 12347, 2**31 - 50) == 64 + 1
    service.do("split 53")
    assert arcs_of(rig)["calls_from_every_offset", "called_from_every_offset"] == 64 * 12400


def test_stacks_are_whole_at_every_instruction_of_a_stub(rig):
    service = start_caller(rig, "--count", "--rate", "1000")
    service.do("trace", "call 2000000")
    stacks = rig.stacks()
    in_stubs = [stack for stack in stacks if stack[-1] == "[profiler]" and "call_all" in stack]
    assert len({stack[-2] for stack in in_stubs} & set(SHAPES)) >= 3
    assert not [stack for stack in stacks if {"[truncated]", "[unknown]"} & set(stack)]


@pytest.mark.parametrize("how, on, first", [
    ("park", False, "call 1"), ("park", True, "call 1"), ("leave", False, "call 1"),
    ("leave", False, "grow 100"), pytest.param("leave", False, "hide", marks=pytest.mark.root)])
def test_a_thread_may_be_stopped_at_any_instruction_while_counting_switches(rig, how, on, first):
    service = start_caller(rig)
    service.do(first)
    before = code_of(service.pid)
    kept_a_relay = False
    for steps in range(200):
        switch(rig, not on)
        service.child.write_line(f"{how} {steps}")
        if service.child.read_line() == "passed":
            break
        notes = switch(rig, on).get("notes", [])
        if not on and code_of(service.pid) != before:
            kept_a_relay = True
            assert "keeps some harmless jumps" in " ".join(notes)
        service.do("go on")
    assert service.child.read_line() == "ok"
    assert 10 < steps < 199 and kept_a_relay != on
    rig.ctl("detach")
    assert code_of(service.pid) == before


def test_thousands_of_switches_under_more_threads_than_cores(rig):
    service = start_caller(rig)
    before = code_of(service.pid)
    service.child.write_line("spin")
    assert service.child.read_line() == "spinning"
    for _ in range(1000):
        switch(rig, True)
        assert rig.request(command="count", on=True, functions="main")["functions"] == 1
    switch(rig, False)
    service.do("stop")
    eventually(lambda: service.do("call 1000") or code_of(service.pid) == before)
    service.finish()


def test_every_byte_comes_back_under_a_thread_that_runs_unsampled(rig):
    service = start_caller(rig, "--paused")
    before = code_of(service.pid)
    switch(rig, True)
    service.child.write_line(f"call {10**12}")
    eventually(lambda: process_cpu_seconds(service.pid) > 0.1)
    switch(rig, False)
    eventually(lambda: code_of(service.pid) == before)
    switch(rig, True)
    rig.ctl("detach")
    assert code_of(service.pid) == before


@pytest.mark.parametrize("first", ["call 1", pytest.param("hide", marks=pytest.mark.root)])
def test_every_byte_comes_back_in_a_large_process_that_handles_signals(rig, first):
    service = start_caller(rig)
    service.do(first, "grow 1500")
    before = code_of(service.pid)
    switch(rig, True)
    service.do("call 10")
    switch(rig, False)
    eventually(lambda: code_of(service.pid) == before, timeout=60)
    switch(rig, True)
    assert code_of(service.pid) != before
    assert not rig.ctl("detach").stderr
    assert code_of(service.pid) == before
    service.do("call 10")


def test_a_breakpoint_is_left_alone_and_its_function_has_no_count(rig):
    service = start_caller(rig)
    with open(f"/proc/{service.pid}/mem", "r+b", buffering=0) as memory:
        def swap(function, byte):
            address = address_of(service, function)
            memory.seek(address)
            old = memory.read(1)
            memory.seek(address)
            memory.write(byte)
            return old

        before = code_of(service.pid)
        first = swap("reads_a_global", b"\xcc")
        switch(rig, True)
        assert swap("reads_a_global", first) == b"\xcc"
        service.do("call 10")
        assert rig.calls("one_byte_pushes") == 20 and not rig.calls("reads_a_global")

        ours = swap("only_returns", b"\xcc")
        switch(rig, False)
        assert swap("only_returns", ours) == b"\xcc"
        service.do("call 10")
    switch(rig, True)
    switch(rig, False)
    assert code_of(service.pid) == before


@pytest.mark.root
def test_a_breakpoint_inside_a_jump_over_several_instructions_is_harmless(rig):
    service = start_caller(rig, "--count")
    second_instruction = address_of(service, ONLY_FROM_THE_START) + 3
    debugger = rig.start(rig.compile("patch/sets_a_breakpoint.c"), service.pid, second_instruction)
    assert debugger.read_line() == "set"
    service.do("call 10")
    switch(rig, False)
    service.do("call 10")
    assert debugger.communicate("\n")[0] == "removed\n"
    assert rig.calls(ONLY_FROM_THE_START) == 10 + 20  # The program makes the first as it starts.

    original = sorted(code_of(Service(rig.start_profiled(rig.dir / "caller")).pid).values())
    eventually(lambda: service.do("call 1000") or sorted(code_of(service.pid).values()) == original)
    service.finish()


def test_nothing_changes_where_code_may_not_be_written(rig):
    program = rig.compile("patch/caller.c", PROGRAMS / "patch/shapes.S")
    service = Service(rig.start_profiled(rig.compile("patch/forbids_writing.c"), program))
    before = code_of(service.pid)
    assert "forbids" in rig.ctl("count", "on", status=1).stderr
    assert "forbids" in rig.ctl("set", "--heap", "on", status=1).stderr
    service.do("call 10")
    assert code_of(service.pid) == before and not rig.calls("one_byte_pushes")


def test_a_filter_that_would_kill_for_patching_makes_it_decline(rig):
    process = rig.start_profiled(rig.compile("patch/kills_for_patching.c"))
    assert process.read_line() == "filtered"
    assert "forbids" in rig.ctl("count", "on", status=1).stderr
    process.write_line("")
    assert process.read_line() == "alive"


def test_such_a_filter_ends_counting_that_has_begun(rig):
    process = rig.start_profiled(rig.compile("patch/kills_for_patching.c"), run_options=["--count"])
    assert process.read_line() == "filtered"
    assert "seccomp filter" in rig.ctl("flat").stdout
    process.write_line("")
    assert process.read_line() == "alive"


def test_an_exception_passes_through_a_moved_instruction(rig):
    program = rig.compile("patch/faults.cc", "-fnon-call-exceptions")
    assert rig.profile(program, run_options=["--count"], timeout=20).stdout == "100 100\n"
    assert rig.calls("load") == 100


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-O0"]), ("gcc", ["-Os", "-no-pie"]), ("clang", ["-fcf-protection=full"]),
    ("gcc", [PATCHABLE, "-fcf-protection=full"]),
    ("gcc", [PATCHABLE, "-fno-asynchronous-unwind-tables", "-g0"]),
    ("clang", [PATCHABLE, "-no-pie"]), ("gcc", ["-fpatchable-function-entry=7,5"]),
], ids=lambda value: value if isinstance(value, str) else "".join(value))
def test_builds_of_every_kind_are_counted(rig, compiler, flags):
    service = Service(rig.start_profiled(rig.compile("service.c", *flags, compiler=compiler)))
    service.do("grind 0")
    rig.ctl("count", "on")
    service.do("grind 0", "thread worker grind 0")
    assert rig.calls("grind") == 2


def test_a_pg_build_is_not_counted_twice(rig):
    service = rig.start_service("--count")
    service.do("ping 5")
    assert "-pg" in rig.ctl("count", "on", "--module", "service", status=1).stderr
    assert rig.calls("ping") == 5


@pytest.mark.parametrize("source, scene", [
    ("signals", "cancels_threads"), ("processes", "spawns"), ("processes", "exits_while_forking"),
    ("stacks", "switches_stacks"), ("stacks", "jumps_out_of_handlers"), ("allocator", "allocates"),
])
def test_programs_are_unharmed_with_every_library_counted(rig, source, scene):
    program = rig.compile(f"hazards/{source}.c")
    assert after_choosing(rig, ["--module", "*"], program, scene) == rig.run(program, scene).stdout
    counted = {Path(row["module"]).name for row in rig.json("flat")["functions"] if row["calls"]}
    assert {program.name, "libc.so.6"} <= counted


def test_threads_that_libc_starts_while_it_is_counted_are_accounted_once(rig):
    service = rig.start_service(flags=[])
    rig.ctl("count", "on", "--module", "*")
    service.do("thread worker grind 0.2", "thread other ping 4")
    threads = rig.json("threads")["threads"]
    assert sorted(thread["name"] for thread in threads) == ["other", "service", "worker"]
    assert rig.calls("ping") == 4 and sum(thread["cpu_seconds"] for thread in threads) < 0.3


def callgrind_calls(path):
    names, calls = {}, Counter()
    for number, name, count in re.findall(r"(?m)^c?fn=\((\d+)\) ?(.*)(?:\ncalls=(\d+))?", path.read_text()):
        names.setdefault(number, name.split("'")[0])
        calls[names[number]] += int(count or 0)
    return calls


def test_sqlite_agrees_with_callgrind(rig):
    argv = ["sqlite3", ":memory:", "create table t(a, b); create index i on t(b);"
            "with recursive n(x) as (select 1 union all select x + 1 from n where x < 300)"
            "insert into t select x, printf('%d-%d', x % 17, x) from n; select count(distinct b) from t"]
    assert after_choosing(rig, ["--module", "*s*"], *argv) == "300\n"
    ours = {row["name"]: row["calls"] + row["recursive_calls"] for row in rig.json("flat")["functions"]
            if "libsqlite3" in row["module"] and row["calls"] and not row["name"].startswith("[")}
    rig.run("valgrind", "--tool=callgrind", "--callgrind-out-file=calls", *argv, env={"LD_BIND_NOW": "1"})
    theirs = callgrind_calls(rig.dir / "calls")
    assert len(ours) > 300 and ours == {name: theirs[name] for name in ours}


def test_the_decoder_agrees_with_objdump(rig):
    decoder = rig.compile("patch/decode.c", CHECKOUT / "common/code/x86_64.c", f"-I{CHECKOUT}")
    programs = ("awk cat cp cut date dd df diff dpkg du find grep gzip ls make nginx nm od sed "
                "sha256sum sort sqlite3 stat tar tr wc xargs").split()
    files = [*rig.run("which", *programs, env={"PATH": "/usr/bin:/usr/sbin"}).stdout.split(),
             *(LIBRARIES / name for name in ("libc.so.6", "libm.so.6", "libmvec.so.1", "libz.so.1"))]
    *differences, checked = rig.run("sh", "-c", 'objdump -d -w --insn-width=15 "$@" | "$0"', decoder, *files,
                                    timeout=120).stdout.splitlines()
    assert not differences and int(checked) > 1_000_000


@pytest.mark.parametrize("flags, choice", [([PATCHABLE], []), ([], ["--module", "*.so*"]),
                                           ([], ["--module", "*d*[ho]"])],
                         ids=["usual", "chosen", "nothing matches before it"])
def test_a_library_is_counted_from_its_constructor_each_time_it_is_loaded(rig, flags, choice):
    library = rig.compile("patch/loaded.c", "-shared", "-fPIC", "-DLIBRARY", *flags, name="loaded.so")
    after_choosing(rig, choice, rig.compile("patch/loaded.c"), library)
    report = rig.json("flat")
    assert (rig.calls("in_library"), report["lost_calls"]) == (3 * 11, 0)
    assert not [note for note in report["notes"] if "missing" in note]


def test_doctor_agrees_with_the_agent_and_names_what_is_skipped(rig):
    service = start_caller(rig)
    answer = switch(rig, True)
    for operand in (rig.dir / "caller", service.pid):
        findings = " ".join(rig.ctl("doctor", operand).stdout.split())
        assert f"for {answer['functions']} of {answer['functions'] + answer['skipped']} functions" in findings
        assert re.search(r"its own entry[^.]*: loops_to_its_entry", findings)
