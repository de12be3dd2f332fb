"""`gprofctl report` on gmon.out files: what it does beyond stock gprof, and what it refuses."""

import struct

import pytest

from gprof_files import (ARC, HEADER, flat_rows, graph_entries, histogram, put_samples, split_glibc_file,
                         symbols, write_gmon)
from harness import PROGRAMS, about


@pytest.fixture
def office(rig):
    program = rig.compile("gprof/office.c", "-pg", name="a.out")
    rig.run(program, 0)
    put_samples(rig, program, {"print_pages": 60, "staple": 20})
    return program


def report(rig, *arguments, **options):
    return rig.ctl("report", "-b", *arguments, **options).stdout


def test_shares_are_propagated_and_it_says_so(rig, office):
    text = report(rig)
    graph = graph_entries(text)
    assert graph["memo"].children == graph["thesis"].children == about(0.3, 0.01)
    assert (graph["unfold"].called, graph["<cycle 1 as a whole>"].called) == ("1+9", "1+6")
    assert "propagated" in text and "measured" not in text
    assert rig.daemon_pid() is None


def test_explanations_leave_the_tables_alone(rig, office):
    full, brief = rig.ctl("report").stdout, report(rig)
    assert "Reading the flat profile" in full and "Reading the call graph" in full and "Reading" not in brief
    assert (flat_rows(full), graph_entries(full)) == (flat_rows(brief), graph_entries(brief))
    assert max(map(len, full.splitlines())) <= 80


def test_unused_functions(rig, office):
    assert "never_called" not in flat_rows(report(rig))
    assert flat_rows(report(rig, "--display-unused-functions"))["never_called"] == (0, 0)


def test_a_clone_keeps_its_time_and_calls(rig):
    program = rig.compile("gprof/cloned.c", "-pg", name="a.out")
    rig.run(program)
    (clone,) = (name for name in symbols(rig, program) if name.startswith("weigh."))
    put_samples(rig, program, {clone: 50})
    assert flat_rows(report(rig)) == {"weigh": (about(0.5, 0.01), 3)}


def test_cxx_names(rig):
    rig.run(rig.compile("gprof/ledger.cc", "-pg", name="a.out"))
    calls = {"books::Ledger::add(int)": (0, 2), "books::Ledger::add(double)": (0, 1)}
    assert flat_rows(report(rig, "-pbooks::Ledger::add")) == calls
    for symspec in ("books::Ledger::add(int)", "_ZN5books6Ledger3addEi", "ledger.cc:books::Ledger::add(int)"):
        assert list(flat_rows(report(rig, f"-p{symspec}"))) == ["books::Ledger::add(int)"]
    assert "_ZN5books6Ledger3addEd" in flat_rows(report(rig, "--no-demangle"))


def test_a_symspec_that_matches_nothing_is_pointed_out(rig, office):
    assert '"mneo"' in rig.ctl("report", "-qmneo").stderr


def test_sums_are_not_cut_short(rig, office):
    low, high, bins, arcs = split_glibc_file(rig.dir / "gmon.out")
    write_gmon(rig.dir / "big.out", low, high, [1000 * count for count in bins],
               [(caller, callee, 4_000_000_000) for caller, callee, _ in arcs])
    rig.ctl("report", "--sum", office, "big.out", "big.out")
    for text in (report(rig, office, "gmon.sum"), rig.run("gprof", "-b", office, "gmon.sum").stdout):
        assert flat_rows(text)["print_pages"] == (about(1200, 0.01), 16_000_000_000)


def test_files_with_other_rates_are_summed_in_seconds(rig, office):
    write_gmon(rig.dir / "fast.out", *split_glibc_file(rig.dir / "gmon.out"), rate=1000)
    assert flat_rows(report(rig, office, "gmon.out", "fast.out"))["print_pages"] == (about(0.66, 0.01), 4)


def test_block_counts(rig, office):
    address, size = symbols(rig, office)["unfold"]
    with (rig.dir / "gmon.out").open("ab") as file:
        file.write(struct.pack("=BIQQ", 2, 1, address + size - 1, 12345))
    assert ") 12345 executions" in report(rig, "-C", "-l")
    assert "12345 -> " in report(rig, "-A", "-l")


def test_too_short_to_sample(rig, office):
    put_samples(rig, office, {})
    text = report(rig)
    assert "too short" in text and "nan" not in text
    assert flat_rows(text)["print_pages"] == (0, 2)


def test_sources_are_found_with_a_search_path(rig):
    (rig.dir / "old").mkdir()
    (rig.dir / "old/moved.c").write_text((PROGRAMS / "gprof/office.c").read_text() + "/* \x1b[2J */\n")
    rig.run(rig.compile("old/moved.c", "-pg", name="a.out"), 0)
    (rig.dir / "old").rename(rig.dir / "new")
    complaint = rig.ctl("report", "-A").stderr
    assert "old/moved.c" in complaint and "-I" in complaint
    for text in (report(rig, "-A", "-I", "/nowhere:new"), report(rig, "-A", env={"GPROF_PATH": "new"})):
        assert "           2 -> " in text and "##### -> " in text and "\x1b" not in text


@pytest.mark.parametrize("option", ["-c", "--traditional", "-x", "-r", "-ka/b", "--no-such-option"])
def test_an_option_we_lack_is_refused_by_name(rig, option):
    assert option.removesuffix("a/b") in rig.ctl("report", option, status=2).stderr


def test_damaged_files(rig, office):
    whole = (rig.dir / "gmon.out").read_bytes()
    for reason, content in [
        ("empty", b""), ("not a gmon.out", b"plain text\n" * 9), ("truncated", whole[:-3]),
        ("truncated", HEADER), ("truncated", whole[:100]), ("version 7", b"gmon\7" + whole[5:]),
        ("byte order", b"gmon\0\0\0\1" + whole[8:]), ("unknown type", whole + b"\x09"),
        ("damaged", HEADER + histogram(0x2000, 0x1000, [1])),
        ("does not fit", whole + ARC.pack(1, 0x900000, 0x900100, 1)),
    ]:
        (rig.dir / "bad.out").write_bytes(content)
        result = rig.ctl("report", office, "gmon.out", "bad.out", status=1)
        assert "bad.out" in result.stderr and reason in result.stderr and not result.stdout


def test_the_wrong_executable(rig, office):
    other = rig.compile("gprof/office.c", "-pg", "-O0", name="rebuilt")
    assert "does not fit" in rig.ctl("report", other, "gmon.out", status=1).stderr
    rig.run("strip", office, "-o", "bare")
    assert "bare has no symbols" in rig.ctl("report", "bare", "gmon.out", status=1).stderr
    assert "absent" in rig.ctl("report", "absent", "gmon.out", status=1).stderr
    assert "EXECUTABLE gmon.out" in rig.ctl("report", "gmon.out", office, status=2).stderr
    assert "selection" in rig.ctl("report", office, "gmon.out", "--last", "5s", status=2).stderr


def linked_agent(rig):
    libdir = rig.install.agent.parent
    return f"-L{libdir}", f"-Wl,-rpath,{libdir}", "-lgprof-agent"


def test_a_program_linked_with_the_agent_writes_gmon_out(rig):
    program = rig.compile("gprof/office.c", "-pg", *linked_agent(rig), name="a.out")
    rig.run(program)
    for text in (rig.run("gprof", "-b").stdout, report(rig)):
        rows = flat_rows(text)
        assert (rows["print_pages"], rows["staple"]) == ((about(0.6), 2), (about(0.2), 1))
        assert rows["compare"].calls == 4
        assert graph_entries(text)["unfold"].called == "1+9"
    assert rig.ctl("report").stderr == ""


def test_gmon_out_has_every_thread(rig):
    program = rig.compile("service.c", "-pg", "-Wl,--no-as-needed", *linked_agent(rig))
    rig.run(program, input="ping 5\nthread early ping 70\nthread late grind 0.2\n")
    rows = flat_rows(rig.run("gprof", "-b", program).stdout)
    assert (rows["ping"].calls, rows["grind"].seconds) == (75, about(0.2))


def test_prefixed_files_of_several_runs_are_summed(rig):
    program = rig.compile("gprof/office.c", "-pg")
    for scale in (0, 0.5):
        environment = {"LD_PRELOAD": rig.install.agent, "GMON_OUT_PREFIX": "run"}
        assert rig.run(program, scale, env=environment).stderr == ""
    files = sorted(rig.dir.glob("run.*"))
    assert len(files) == 2 and not (rig.dir / "gmon.out").exists()
    for text in (rig.run("gprof", "-b", program, *files).stdout, report(rig, program, *files)):
        assert flat_rows(text)["print_pages"] == (about(0.3), 4)


def test_a_jump_into_a_part_is_no_second_call(rig):
    program = rig.compile("gprof/split.c", "-pg", "-foptimize-sibling-calls", name="a.out")
    assert any(name.startswith("audit.part") for name in symbols(rig, program))
    rig.run(program)
    assert flat_rows(report(rig))["audit"][1] == 75
