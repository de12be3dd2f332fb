"""What a newcomer does with a fresh clone: the demo, or an install by hand."""

import re
import shutil

from harness.processes import is_running, own_children
from harness.sources import assert_does_the_main_job, build, clone


def test_the_demo_works_and_cleans_up(rig):
    source = clone(rig)
    before = own_children()
    output = build(rig, source, "CFLAGS=-O0 scripts/demo")

    live, _, stock = output.partition("$ gprof -b")
    assert "worker-3" in live
    for report in (live, stock):
        assert re.search(r"[1-9][\d,]{4}.* edit_distance", report), output
    assert not list(filter(is_running, own_children() - before))
    assert rig.run("git", "status", "--porcelain", cwd=source).stdout == ""


def test_an_install_outlives_its_clone(rig):
    source = clone(rig)
    prefix = rig.dir / "installed"
    build(rig, source, f"./autogen.sh && ./configure --prefix={prefix} CFLAGS=-O0 && make && make install")
    assert rig.run("git", "status", "--porcelain", cwd=source).stdout == ""
    build(rig, source, f"make install DESTDIR={rig.dir}/staged && make uninstall DESTDIR={rig.dir}/staged")
    assert [path for path in (rig.dir / "staged").rglob("*") if not path.is_dir()] == []
    shutil.rmtree(source)
    assert_does_the_main_job(rig, "env", "PATH=", prefix / "bin/gprofctl")
