"""`gprofctl symbols`: debug files that are added by hand, or fetched from a real debuginfod."""

import os
import shutil
import urllib.error
import urllib.request

import pytest

from harness import PROGRAMS, eventually, unused_port

OTHER_USER = 47011


def stripped_library(rig, *flags):
    """Returns a program that calls libwork.so, and that library as it was before stripping."""
    library = rig.compile("symbols/library.c", "-shared", "-fPIC", *flags, name="libwork.so")
    (rig.dir / "debug").mkdir()
    whole = shutil.copy(library, rig.dir / "debug/libwork.so")
    rig.run("strip", library)
    return rig.compile("symbols/user.c", library), whole


def library_row(rig, *arguments, **options):
    rows = rig.json("symbols", *arguments, **options)["modules"]
    return next(row for row in rows if row["path"].endswith("/libwork.so"))


def busiest(rig, *arguments, **options):
    return rig.json("flat", *arguments, **options)["functions"][0]["name"]


def start_server(rig, build_id):
    """Serves the folder `debug`, and returns the variables that use it."""
    url = f"http://127.0.0.1:{(port := unused_port())}"
    rig.start("debuginfod", "-p", port, "-d", ":memory:", "-c", 1, "-C2",
              "-F", rig.dir / "debug")

    def has_scanned():
        try:
            return urllib.request.urlopen(f"{url}/buildid/{build_id}/debuginfo", timeout=10).status == 200
        except (urllib.error.URLError, ConnectionError):
            return False

    eventually(has_scanned, "debuginfod to find the file")
    return {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": rig.dir / "cache"}


def test_an_added_file_names_the_past_and_outlives_itself_and_the_daemon(rig):
    daemon = rig.start_daemon()
    program, whole = stripped_library(rig)
    rig.profile(program)
    row = library_row(rig)
    assert (row["names"], row["lines"]) == ("exported", False) and row["self_seconds"] > 0.1
    assert "--fetch" in rig.ctl("symbols").stdout and busiest(rig).startswith("[libwork.so+")

    row = library_row(rig, "--add", whole)
    assert (row["names"], row["lines"]) == ("debug file", True)
    assert busiest(rig) == "hidden"
    rig.ctl("save", "-o", "named.gprof")
    assert library_row(rig, "named.gprof") == row
    assert "save that again" in rig.ctl("symbols", "named.gprof", "--add", whole, status=1).stderr

    assert daemon.stop() == 0
    os.unlink(whole)
    assert busiest(rig) == "hidden"


def test_another_copy_of_the_build_gets_the_names_too(rig):
    program, whole = stripped_library(rig)
    rig.profile(program)
    rig.ctl("symbols", "--add", whole)
    os.replace(shutil.copy(rig.dir / "libwork.so", rig.dir / "copy"), rig.dir / "libwork.so")
    rig.profile(program)
    assert busiest(rig) == "hidden"


def test_a_wrong_file_is_refused_with_the_reason(rig):
    program, _ = stripped_library(rig)
    rig.profile(program)
    other = rig.compile("symbols/library.c", "-shared", "-fPIC", "-O0", name="other.so")
    for path, words in ((other, "belongs to none"), (rig.dir / "libwork.so", "stripped too"),
                        (PROGRAMS / "burn.h", "not an ELF"), (rig.dir / "absent", "cannot open")):
        assert words in rig.ctl("symbols", "--add", path, status=1).stderr
    assert "SCM_RIGHTS" in rig.request(command="add_symbols",
                                       module=library_row(rig)["key"])["error"]["message"]
    assert rig.request(command="add_symbols", module="zz")["error"]["code"] == "usage"
    assert library_row(rig)["names"] == "exported"


def test_fetching_happens_only_when_asked(rig):
    program, _ = stripped_library(rig)
    assert rig.profile(program) and "DEBUGINFOD_URLS" in rig.ctl("symbols", "--fetch", status=1).stderr
    server = start_server(rig, library_row(rig)["build_id"])
    rig.ctl("shutdown")
    rig.start_daemon(env=server)
    assert library_row(rig, env=server)["names"] == "exported"
    rig.ctl("annotate", env=server)
    assert not (rig.dir / "cache").exists()

    assert "fetching the debug file of libwork.so" in rig.ctl("symbols", "--fetch", env=server).stderr
    assert busiest(rig) == "hidden"
    assert str(PROGRAMS / "symbols/library.c") in [file["path"] for file in rig.json("annotate")["files"]]
    assert "libwork.so" not in rig.ctl("symbols", "--fetch", env=server).stderr


def test_a_server_that_is_away_is_an_error(rig):
    rig.profile(stripped_library(rig)[0])
    away = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{unused_port()}",
            "DEBUGINFOD_CACHE_PATH": rig.dir / "cache"}
    assert "cannot fetch" in rig.ctl("symbols", "--fetch", env=away, status=1).stderr


@pytest.mark.root
def test_one_users_file_never_names_anothers_run(rig):
    rig.start_daemon("--system")
    program, whole = stripped_library(rig)
    rig.profile(program, run_options=("--name", "mine"))
    rig.profile(program, run_options=("--name", "theirs"), uid=OTHER_USER)
    assert f"user {OTHER_USER}" in rig.ctl("symbols", "theirs", "--add", whole, status=1).stderr
    rig.ctl("symbols", "mine", "--add", whole)
    assert busiest(rig, "mine") == "hidden"
    assert busiest(rig, "theirs").startswith("[libwork.so+")


@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf_is_named_as_the_reason_for_no_inlined_frames(rig, version):
    library = rig.compile("symbols/library.c", "-shared", "-fPIC", "-gsplit-dwarf", f"-gdwarf-{version}",
                          name="libwork.so")
    rig.profile(rig.compile("symbols/user.c", library))
    (note,) = (note for note in rig.json("flat", "--inline")["notes"] if "-gsplit-dwarf" in note)
    assert str(library) in note
    assert not any("-gsplit-dwarf" in note for note in rig.json("flat")["notes"])
