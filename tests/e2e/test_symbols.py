"""Where names come from, and that they stay right."""

import re
import shutil

import pytest

from harness import PROGRAMS, about

TWIN = PROGRAMS / "symbols/twin.c"


def build_library(rig, *flags):
    """Returns libwork.so and a program that calls it."""
    library = rig.compile("symbols/library.c", "-shared", "-fPIC", "-fno-toplevel-reorder", *flags,
                          name="libwork.so")
    return library, rig.compile("symbols/user.c", library)


def split_debug_file(rig, library, *options):
    debug = library.with_suffix(".debug")
    rig.run("objcopy", "--only-keep-debug", "--compress-debug-sections", library, debug)
    rig.run("objcopy", "--strip-all", *options, library)
    return debug


def busiest(rig, *arguments):
    return rig.json("flat", *arguments)["functions"][0]["name"]


def notes_on(rig, path):
    return [note for note in rig.json("flat")["notes"] if str(path) in note]


def annotated_files(rig):
    return [file["path"] for file in rig.json("annotate")["files"]]


def test_stripped_code_is_grouped_by_unwind_entry_and_explained_once(rig):
    library, program = build_library(rig)
    address = int(re.search(r"(\w+) t hidden", rig.run("nm", library).stdout)[1], 16)
    rig.run("strip", library)
    rig.profile(program)
    rows = rig.functions()
    assert rows[f"[libwork.so+{address:#x}]"]["self_seconds"] == about(0.15)
    assert "innocent" not in rows
    (note,) = notes_on(rig, library)
    assert "debug package" in note


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debuglink_file_outlives_its_deletion_and_the_daemon(rig, build_id):
    daemon = rig.start_daemon()
    library, program = build_library(rig, f"-Wl,--build-id={build_id}")
    debug = split_debug_file(rig, library, "--add-gnu-debuglink=libwork.debug")
    rig.profile(program)
    rig.json("list")
    assert daemon.stop() == 0
    for path in (library, debug, program):
        path.unlink()
    assert busiest(rig) == "hidden"
    assert str(PROGRAMS / "symbols/library.c") in annotated_files(rig)


def test_a_debug_file_of_another_build_is_not_believed(rig):
    library, program = build_library(rig)
    debug = split_debug_file(rig, library, "--add-gnu-debuglink=libwork.debug")
    right = debug.read_bytes()
    shutil.copy(rig.compile("symbols/library.c", "-shared", "-fPIC", "-O0", name="other.so"), debug)
    rig.profile(program)
    assert busiest(rig).startswith("[libwork.so+0x")
    assert "another build" in notes_on(rig, library)[0]

    debug.unlink()
    debug.write_bytes(right)
    rig.profile(program)
    assert busiest(rig) == "hidden"


def test_a_debug_package_installed_later_improves_an_old_profile_for_good(rig):
    rig.env["GPROFD_DEBUG_DIR"] = str(rig.dir / "debug")
    daemon = rig.start_daemon()
    library, program = build_library(rig, "-Wl,--build-id=0x0123456789abcdef")
    debug = split_debug_file(rig, library)
    rig.profile(program)
    assert busiest(rig).startswith("[libwork.so+0x")

    installed = rig.dir / "debug/.build-id/01/23456789abcdef.debug"
    installed.parent.mkdir(parents=True)
    debug.rename(installed)
    assert busiest(rig) == "hidden"
    assert not notes_on(rig, library)

    assert daemon.stop() == 0
    installed.unlink()
    assert busiest(rig) == "hidden"


def test_mini_debug_info(rig):
    library, program = build_library(rig)
    rig.run("objcopy", "--only-keep-debug", library, "mini")
    rig.run("objcopy", "--strip-all", "--keep-symbol=hidden", "mini")
    rig.run("xz", "mini")
    rig.run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", library)
    rig.profile(program)
    assert any(stack[-3:] == ("main", "work", "hidden") for stack in rig.stacks())


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_clones_namesakes_and_counts_with_each_linker(rig, linker):
    program = rig.compile("symbols/kinds.c", TWIN, "-pg", "-foptimize-sibling-calls", f"-fuse-ld={linker}")
    symbols = rig.run("nm", program).stdout
    assert "scaled.constprop" in symbols and "guarded.part" in symbols
    rig.profile(program)
    rows = rig.functions()
    assert rows["scaled"]["calls"] == 10
    assert (rows["guarded"]["calls"], rows["guarded"]["recursive_calls"]) == (12, 0)
    helpers = {name: row["calls"] for name, row in rows.items() if name.startswith("helper")}
    if linker == "mold":  # It may not say which file a static function is from.
        assert sorted(helpers.values()) == [10, 20]
    else:
        assert helpers == {"helper (kinds.c)": 10, "helper (twin.c)": 20}
    assert rig.calls("helper", "--names", "short") == 30
    assert rows["uncounted"]["calls"] is None
    assert rows["uncounted"]["self_seconds"] == about(0.1)


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=lld", "-fuse-ld=mold",
                                   "-fcf-protection -Wl,-z,ibtplt"])
def test_stubs_libc_and_the_vdso_are_named(rig, flags):
    rig.profile(rig.compile("symbols/stubs.c", "-fno-builtin", *flags.split()), run_options=["--rate", 1000])
    rows = rig.functions()
    assert {"abs@plt", "rand_r", "__libc_start_call_main"} <= set(rows)
    assert any("vdso" in row["module"] and "clock_gettime" in name for name, row in rows.items())


def test_rust(rig):
    for mangling in ("legacy", "v0"):
        scheme = ["-Csymbol-mangling-version=v0"] if mangling == "v0" else []
        rig.run("rustc", "-O", "-Cprefer-dynamic", "-Crpath", *scheme, PROGRAMS / "symbols/spinner.rs")
        rig.profile(rig.dir / "spinner")
        assert re.fullmatch(r"spinner::engine::spin(::<u8>)?", busiest(rig))
        assert busiest(rig, "--names", "short") == "spinner::engine::spin"


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-gdwarf-4"), ("gcc", "-gdwarf-5 -gz"), ("gcc", "-flto"),
    ("clang", "-gdwarf-4"), ("clang", "-gdwarf-5 -ffunction-sections -Wl,--gc-sections"),
])
def test_inlined_frames(rig, compiler, flags):
    rig.profile(rig.compile("symbols/templates.cc", *flags.split(), compiler=compiler))
    rows = rig.functions("--inline")
    assert rows["store::Meter::spin(double) const"]["total_seconds"] == about(0.2)
    assert rows["void store::sweep<char>(char)"]["total_seconds"] == about(0.1)
    assert rig.functions("--inline", "--names", "short")["burn"]["self_seconds"] == about(0.2)
    assert rig.functions("--names", "short")["store::sweep"]["self_seconds"] == about(0.2)


def test_dwarf_that_dwz_shares_between_files(rig):
    rig.env["GPROFD_DEBUG_DIR"] = str(rig.dir / "debug")
    shared = rig.dir / "debug/.dwz/package.debug"
    shared.parent.mkdir(parents=True)
    programs = [rig.compile("symbols/kinds.c", TWIN, "-gdwarf-4", *flags, name=name)
                for name, flags in (("one", []), ("other", ["-O1"]))]
    rig.run("dwz", "-m", shared, "-M", "/usr/lib/debug/.dwz/package.debug", *programs)
    rig.profile(programs[0])
    assert any(stack[-3:] == ("host", "folded_in", "burn") for stack in rig.stacks("--inline"))


def test_a_damaged_module_costs_only_its_own_names(rig):
    library, program = build_library(rig)
    content = bytearray(library.read_bytes())
    content[0x28:0x30] = b"\xf0" * 8  # The section headers' offset, which the loader does not read.
    library.write_bytes(content)
    rig.profile(program)
    rows = rig.functions()
    assert busiest(rig).startswith("[libwork.so")
    assert rows["main"]["total_seconds"] == about(0.15)
    assert len(notes_on(rig, library)) == 1


def test_a_file_for_aarch64(rig):
    program = rig.compile("symbols/kinds.c", TWIN, "-pg", compiler="aarch64-linux-gnu-gcc")
    report = rig.ctl("doctor", program).stdout
    hooked = rig.run("aarch64-linux-gnu-objdump", "-d", program).stdout
    functions = re.findall(r"<([\w.]+)>:\n(?:.+\n)*?.*bl\s.*<_mcount@plt>", hooked)
    assert f"for the {sum('.' not in name for name in functions)} functions built with -pg" in report


@pytest.mark.parametrize("linker", ["lld", "gold"])
def test_folded_functions_answer_to_every_name(rig, linker):
    rig.profile(rig.compile("symbols/folded.c", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all"))
    rig.ctl("save", "-o", "folded.gprof")
    for target in ("folded", "folded.gprof"):
        answer = rig.json("flat", target, "--focus", "sift", "--names", "short")
        assert set(answer["functions"][0]["name"].split(" or ")) == {"add", "sift", "wash_up"}
        assert answer["total_seconds"] == about(0.2)
        assert sum("--icf" in note for note in answer["notes"]) == 1


def test_zstd_debug_sections_give_lines_or_the_real_cause(rig):
    library, program = build_library(rig)
    rig.run("objcopy", "--compress-debug-sections=zstd", library)
    rig.profile(program)
    has_lines = str(PROGRAMS / "symbols/library.c") in annotated_files(rig)
    notes = " ".join(note for note in rig.json("annotate")["notes"] if str(library) in note)
    assert ("zstd" in notes) == ("zstd" in rig.ctl("doctor", program).stdout) == (not has_lines)
    assert "with -g" not in notes
