"""Stock gprof reads `gprofctl snapshot`, and agrees with `flat`."""

import re
import shlex

import pytest

from gprof_files import flat_rows, graph_entries
from harness import about


def snapshot(rig, *arguments):
    """What the command that the message suggests prints, and the message."""
    message = rig.ctl("snapshot", *arguments).stderr
    return rig.run(*shlex.split(re.search(r"read it with: (.*)", message)[1])).stdout, message


def rows_of_flat(rig, module=None):
    return {name: (pytest.approx(row["self_seconds"], abs=0.0051), row["calls"] or 0)
            for name, row in rig.functions().items()
            if (row["self_seconds"] >= 0.005 or row["calls"])
            and (not module or row["module"] == str(module) and not re.search(r"^\[|@plt", name))}


def test_while_the_program_runs(rig):
    service = rig.start_service()
    for step in (1, 2):
        service.do("ping 1000", "thread worker pong 70", "grind 0.2")
        rows = flat_rows(snapshot(rig)[0])
        assert rows == rows_of_flat(rig, rig.dir / "service")
        assert (rows["ping"].calls, rows["pong"].calls) == (1000 * step, 70 * step)
        assert rows["grind"].seconds == about(0.2 * step)

    rig.ctl("reset")
    service.do("ping 5")
    rows = flat_rows(snapshot(rig, "-o", "later.out")[0])
    assert rows["ping"].calls == 5 and "grind" not in rows
    ours = rig.ctl("report", "-b", "service", "later.out")
    assert flat_rows(ours.stdout) == rows and not ours.stderr


@pytest.mark.parametrize("flags", [("-O0", "-no-pie"), ("-fuse-ld=lld",)])
def test_call_graph(rig, flags):
    program = rig.compile("gprof/office.c", "-pg", *flags)
    rig.profile(program, 0.3)
    text, message = snapshot(rig)
    graph = graph_entries(text)
    assert flat_rows(text) == rows_of_flat(rig, program)
    assert {name: caller.calls for name, caller in graph["print_pages"].callers.items()} == {
        "memo": "1/2", "thesis": "1/2"}
    assert (graph["unfold"].called, graph["<cycle 1 as a whole>"].called) == ("1+9", "1+6")
    assert list(graph["compare"].callers) == ["_start"] and "came from outside" in message


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_a_library(rig, linker):
    library = rig.compile("gprof/shelf.c", "-pg", "-DLIBRARY", "-shared", "-fPIC", f"-fuse-ld={linker}",
                          name="libshelf.so")
    rig.profile(rig.compile("gprof/shelf.c", "-pg", library))
    rows = flat_rows(snapshot(rig, "--module", "./libshelf.so")[0])
    assert rows == rows_of_flat(rig, library)
    assert (rows["lift"], rows["stock_shelf"].calls) == ((about(0.3), 6), 2)

    text, message = snapshot(rig)
    assert "lift" not in text
    assert float(re.search(r"([\d.]+) s \(\d+%\) lay outside", message)[1]) == about(0.3)
    refusal = rig.ctl("snapshot", "--module", "libother.so", status=1).stderr
    assert "libother.so" in refusal and str(library) in refusal


def test_all_modules_and_clones(rig):
    rig.profile(rig.compile("gprof/cloned.c", "-pg"), 0.1)
    assert "clones" in snapshot(rig)[1]
    text = snapshot(rig, "--all-modules")[0]
    assert flat_rows(text) == rows_of_flat(rig)
    assert flat_rows(text)["weigh"] == (about(0.3), 3)
    assert "__libc_start_call_main" in graph_entries(text)["main"].callers
    assert flat_rows(rig.ctl("report", "-b", "-S", "gmon.out.syms").stdout) == flat_rows(text)


def test_a_build_without_pg_has_times_only(rig):
    rig.profile(rig.compile("gprof/office.c"), 0.5)
    text, message = snapshot(rig)
    assert flat_rows(text)["print_pages"] == (about(0.3), 0) and "-pg" in message


def test_a_rebuilt_program_is_pointed_out(rig):
    rig.profile(rig.compile("gprof/office.c", "-pg"), 0)
    assert "the build that ran" not in rig.ctl("snapshot").stderr
    rig.compile("gprof/office.c", "-pg", "-O0")
    assert "the build that ran" in rig.ctl("snapshot").stderr


def test_a_stripped_program_gets_a_command_that_works(rig):
    rig.profile(rig.compile("gprof/office.c", "-pg", "-s", "-rdynamic"), 0)
    message = rig.ctl("snapshot").stderr
    assert "is stripped" in message and "read it with" not in message
    assert "Flat profile" in snapshot(rig, "--all-modules")[0]


def test_a_failure_leaves_the_old_file(rig):
    (rig.dir / "gmon.out").write_text("old")
    rig.ctl("snapshot", "nobody", status=1)
    rig.ctl("snapshot", "--module", "libc", "--all-modules", status=2)
    assert (rig.dir / "gmon.out").read_text() == "old"
