"""Time, calls and executions by source line."""

import re
import shutil

import pytest

from harness import PROGRAMS, about

SOURCE = PROGRAMS / "symbols/lines.c"


def marks(word):
    """What the source's comments of one kind claim, by line number."""
    found = (re.search(rf"/\* {word} ([\d.]+) \*/", line) for line in SOURCE.read_text().splitlines())
    return {number: float(match[1]) for number, match in enumerate(found, 1) if match}


def figures(rig, key, word, *arguments):
    (file,) = (file for file in rig.json("annotate", *arguments)["files"] if file["path"] == str(SOURCE))
    by_number = {line["line"]: line[key] for line in file["lines"]}
    return {number: by_number.get(number) for number in marks(word)}


def profile_blocks(rig, compiler, *flags):
    rig.profile(rig.compile(SOURCE, *flags, *rig.install.link_flags, compiler=compiler))


@pytest.fixture(scope="module")
def timed(module_rig):
    module_rig.profile(module_rig.compile(SOURCE, "-pg"), "spin")
    return module_rig


def test_time_and_calls(timed):
    assert figures(timed, "self_seconds", "takes") == about(marks("takes"))
    assert figures(timed, "total_seconds", "totals") == about(marks("totals"))
    assert figures(timed, "calls", "called") == marks("called")
    assert set(figures(timed, "executions", "takes").values()) == {None}


def test_one_function_is_shown_whole_and_alone(timed):
    text = timed.ctl("annotate", "--function", "unev*").stdout
    source = re.findall(r"\d+ \| ?(.*)", text)
    assert source[0].startswith("static KEPT void uneven") and source[-1] == "}" and len(source) == 5
    percent, seconds = map(float, re.search(r"([\d.]+) +([\d.]+) .*SPIN\(0.3\)", text).groups())
    assert seconds == about(0.3) and 60 < percent < 85
    assert "no_such" in timed.ctl("annotate", "--function", "no_such", status=1).stderr


def test_a_saved_file_gives_the_same_lines(timed):
    timed.ctl("save", "-o", "saved.gprof")
    assert timed.json("annotate", "saved.gprof")["files"] == timed.json("annotate")["files"]


def test_it_fits_the_terminal(timed):
    lines = timed.ctl("annotate", "--function", "branches", env={"COLUMNS": 60}).stdout.splitlines()
    assert max(len(line) for line in lines if "|" in line) == 60


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-O2 -fno-plt -fuse-ld=lld"), ("clang", "-O0"), ("clang", "-O2"),
])
def test_executions_are_exact_on_all_threads(rig, compiler, flags):
    profile_blocks(rig, compiler, "-fsanitize-coverage=trace-pc", *flags.split())
    assert figures(rig, "executions", "runs") == marks("runs")


def test_executions_of_one_thread(rig):
    profile_blocks(rig, "gcc", "-fsanitize-coverage=trace-pc", "-O0")
    pid = rig.json("list")["runs"][0]["processes"][0]["pid"]
    thirds = {number: count / 3 for number, count in marks("runs").items()}
    assert figures(rig, "executions", "runs", "--thread", pid) == thirds


def test_moved_source_is_found_by_source_dir_and_stays_text(rig):
    old, new = rig.dir / "old/src", rig.dir / "new/src"
    old.mkdir(parents=True)
    (old / "lines.c").write_text(SOURCE.read_text().replace("takes 0.3", "\x1b[2J\tcleared"))
    rig.profile(rig.compile("old/src/lines.c"), "spin")
    shutil.move(old.parent, new.parent)

    text = rig.ctl("annotate").stdout
    assert "--source-dir" in text and str(old / "lines.c") in text and "SPIN" not in text
    text = rig.ctl("annotate", "--source-dir", "nowhere", "--source-dir", "new").stdout
    assert "SPIN(0.3); /* \\x1b[2J " in text and "\x1b" not in text


def test_a_build_without_lines_is_told_how_to_get_them(rig):
    program = rig.compile(SOURCE, "-g0")
    rig.profile(program, "spin")
    assert re.search(rf"{program} has no line information.* -g", rig.ctl("annotate").stdout)


def test_dwarf_strings_with_no_end_cost_only_the_lines(rig):
    program = rig.compile(SOURCE)
    rig.run("objcopy", "--dump-section", ".debug_line_str=strings", program)
    (rig.dir / "strings").write_bytes((rig.dir / "strings").read_bytes()[:-1] + b"x")
    rig.run("objcopy", "--update-section", ".debug_line_str=strings", program)
    rig.profile(program, "spin")
    assert "cut short" in " ".join(rig.json("annotate")["notes"])
    assert "main" in rig.functions()
