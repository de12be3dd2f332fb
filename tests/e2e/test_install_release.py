"""What is released: the tarball, and the Debian packages made from it."""

import re
import shutil

import pytest

from harness import CHECKOUT
from harness.sources import assert_does_the_main_job, build, clone
from readers.markdown import dead_links

# Run in a new mount namespace, where whatever dpkg changes lands on a tmpfs.
INSTALL_PRIVATELY = """
mkdir layers && mount -t tmpfs layers layers && mount -t tmpfs run /run
for top in etc usr var; do
    layer=$PWD/layers/$top
    mkdir $layer $layer.work
    mount -t overlay $top -o lowerdir=/$top,upperdir=$layer,workdir=$layer.work /$top
done
dpkg --install "$@" >&2
mount -t tmpfs hidden "$CHECKOUT"
echo installed
exec cat
"""


@pytest.fixture(scope="module")
def tarball(module_rig):
    source = clone(module_rig)
    build(module_rig, source, "./autogen.sh && ./configure && make dist && mv gprofd-*.tar.gz ..")
    made, = module_rig.dir.glob("gprofd-*.tar.gz")
    tracked = module_rig.run("git", "ls-files", cwd=source).stdout.splitlines()
    (module_rig.dir / "tracked").write_text("\n".join(tracked))
    shutil.rmtree(source)
    return made


def unpack(rig, tarball):
    rig.run("tar", "xf", tarball)
    return rig.dir / tarball.name.removesuffix(".tar.gz")


@pytest.fixture(scope="module")
def packages(module_rig, tarball):
    source = unpack(module_rig, tarball)
    build(module_rig, source, "DEB_BUILD_OPTIONS='nocheck noopt noautodbgsym' dpkg-buildpackage --no-sign")
    shutil.rmtree(source)
    return sorted(module_rig.dir.glob("*.deb"))


def test_the_tarball_holds_every_file_in_git(rig, tarball):
    packed = {name.partition("/")[2] for name in rig.run("tar", "tf", tarball).stdout.splitlines()}
    tracked = set((tarball.parent / "tracked").read_text().splitlines())
    assert tracked - packed <= {".gitignore"}


def test_lintian_finds_no_errors(rig, packages):
    changes, = packages[0].parent.glob("*.changes")
    rig.run("lintian", "--fail-on", "error", changes, timeout=600)


def test_the_packages_have_the_version_of_the_programs(rig, packages):
    versions = {rig.run("dpkg-deb", "--field", package, "Version").stdout.strip() for package in packages}
    assert versions == {rig.ctl("--version").stdout.split()[1]}


def test_the_packaged_manual_has_no_dead_links(rig, packages):
    for package in packages:
        rig.run("dpkg-deb", "--extract", package, "root")
    assert dead_links(rig.dir / "root/usr/share/doc/gprofd") == []


def install_privately(rig, packages):
    """Returns a command that runs another where they are installed."""
    holder = rig.start("unshare", "--mount", "sh", "-ec", INSTALL_PRIVATELY, "sh", *packages,
                       env={"CHECKOUT": CHECKOUT})
    assert holder.read_line(timeout=300) == "installed"
    return ["nsenter", f"--target={holder.pid}", "--mount", "--wd"]


@pytest.mark.root
def test_the_packages_do_the_main_job_without_the_development_files(rig, packages):
    inside = install_privately(rig, [package for package in packages if "-dev_" not in package.name])
    assert_does_the_main_job(rig, *inside, "/usr/bin/gprofctl")

    drop_in = rig.run(*inside, "cat", "/usr/share/gprofd/profile.conf").stdout
    rig.run(*inside, "ls", *re.findall(r"/\S*libgprof-agent\S*", drop_in))
    enabled = rig.run(*inside, "systemctl", "--root=/", "is-enabled", "gprofd.socket", "gprofd-agent.socket")
    assert enabled.stdout.split() == ["enabled", "enabled"]
    rig.run(*inside, "/usr/bin/gprofd", "--config", "/etc/gprofd.conf", "--check")


@pytest.mark.root
def test_the_development_package_links_the_example(rig, packages):
    inside = install_privately(rig, packages)
    link = "gcc /usr/share/doc/gprofd/examples/service.c $(pkg-config --cflags --libs gprof-agent)"
    rig.run(*inside, "sh", "-c", link, env={"PKG_CONFIG_PATH": None})
    assert "libgprof-agent.so.0 => /" in rig.run(*inside, "ldd", "a.out").stdout
