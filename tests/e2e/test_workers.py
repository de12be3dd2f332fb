"""Which process, in which state: titles, time queued for a CPU, idle threads, and lost children."""

import os
import shutil

import pytest

from harness import about


@pytest.fixture
def workers(rig):
    return rig.compile("client/workers.c")


def total(rig, *arguments):
    return rig.json("flat", *arguments)["total_seconds"]


def notes(rig, *arguments):
    return " ".join(rig.json("flat", *arguments)["notes"])


def test_a_sample_has_the_title_of_its_own_moment(rig, workers):
    rig.profile(workers, "titles", "hunter2-secret", run_options=["--rate", 250, "-o", "all.gprof"])
    rig.ctl("shutdown")
    for target in ("workers", "all.gprof"):
        selects = rig.functions(target, "--process", "* SELECT")
        assert selects["query"]["self_seconds"] == about(0.4, 0.25) and "commit" not in selects
        commits = rig.functions(target, "--process", "db: [1] COMMIT")
        assert commits["commit"]["self_seconds"] == about(0.2, 0.4) and "query" not in commits
        assert rig.functions(target, "--process", "workers")["commit"]["self_seconds"] == about(0.1)
        titles = {row["title"] for row in rig.json("threads", target)["processes"]}
        assert titles == {"db: [1] SELECT", "db: sleeper", None}
    assert "db: sleeper" in rig.ctl("threads", "--by", "process", "--process", "*sleeper").stdout
    assert "db: sleeper" in notes(rig, "--process", "sleeper")
    assert not [path for path in rig.state_dir.glob("history*") if b"-secret" in path.read_bytes()]


@pytest.mark.parametrize("scene, place", [("rivals", "query"), ("sleeper", "nap")])
def test_queued_time_is_the_kernels(rig, workers, scene, place):
    queued = int(rig.profile(workers, scene, run_options=["--wall"]).stdout) / 1e9
    main = ["--thread", "workers"]
    assert queued > 0.2
    assert rig.json("threads", *main)["threads"][0]["queued_seconds"] == about(queued, 0.2)
    assert total(rig, *main, "--state", "queued") == about(queued, 0.3)
    assert rig.functions(*main, "--state", "queued")[place]["total_seconds"] > queued / 4
    parts = [total(rig, *main, "--state", state) for state in ("running", "queued", "blocked")]
    assert sum(parts) == pytest.approx(total(rig, *main, "--metric", "wall"))
    assert "query" not in rig.functions(*main, "--state", "blocked")
    assert "--metric wall" in rig.ctl("flat", "--state", "queued", "--metric", "cpu", status=2).stderr


@pytest.mark.root
@pytest.mark.parametrize("rises", [True, False])
def test_a_quota_that_throttles_is_noted(rig, workers, rises):
    """The cgroup's files are stand-ins, in a mount namespace of the test's own."""
    script = f"""mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && ln -s . cpu
        echo '50000 100000' >cpu.max; echo 50000 >cpu.cfs_quota_us
        (for i in $(seq 1200); do
            printf 'nr_periods %s\\nnr_throttled %s\\n' $i {'$i' if rises else 7} >new
            mv new cpu.stat; sleep 0.1
        done) >/dev/null 2>&1 &
        "$@"; kill $!"""
    rig.start_daemon()
    rig.run("unshare", "-m", "sh", "-c", script, "sh", rig.install.gprofctl, "run", "--", workers, "rivals")
    assert ("quota of its cgroup throttled" in notes(rig)) == rises


def test_idle_threads_are_named_and_can_be_hidden(rig, workers):
    rig.profile(workers, "pool", run_options=["--wall"])
    assert "6 of 7" in notes(rig, "--metric", "wall") and "--hide-idle" not in notes(rig)
    busy = rig.functions("--metric", "wall", "--hide-idle")
    assert "idle" not in busy and busy["nap"]["total_seconds"] > 0.3
    assert len(rig.json("threads", "--hide-idle")["threads"]) == 1


def test_a_child_that_loses_the_agent_is_named(rig, workers):
    rig.profile("env", "-i", "/bin/true")
    assert "started /bin/true without LD_PRELOAD" in notes(rig)
    rig.profile(workers, "drop")
    assert "started /bin/true without LD_PRELOAD" in notes(rig)
    rig.profile("sh", "-c", "/bin/true; env A=b /bin/true")
    assert "started /" not in notes(rig)


@pytest.mark.parametrize("way", ["posix_spawn", "posix_spawnp", "system", "popen"])
def test_so_is_one_that_libc_starts(rig, way):
    spawns = rig.compile("agent/spawns.c")
    rig.profile(spawns, way, "/bin/true")
    assert "started" not in notes(rig)
    rig.profile(spawns, way, "/bin/true", "unset")
    assert f"started /bin/{'true' if 'spawn' in way else 'sh'} without LD_PRELOAD" in notes(rig)


def test_a_child_that_cannot_load_the_agent_is_named(rig):
    spawns, static = rig.compile("agent/spawns.c"), rig.compile("agent/spawns.c", "-static", name="alone")
    script = rig.dir / "script"
    script.write_text(f"#! {static} nothing\n")
    script.chmod(0o755)
    for way in (["env"], [spawns, "posix_spawnp"]):
        for name in ("alone", "./script"):
            rig.profile(*way, name, env={"PATH": f"/nowhere:{rig.dir}:/usr/bin"})
            assert f"started {name}, which is linked statically" in notes(rig)


def test_an_old_caller_of_posix_spawn_keeps_its_shell(rig):
    script = rig.dir / "script"
    script.write_text("echo ran\n")
    script.chmod(0o755)
    command = (rig.compile("agent/spawns.c", "-DOLD"), "posix_spawn", script)
    plain = rig.run(*command, status=None)
    assert rig.profile(*command, status=plain.returncode).stdout == plain.stdout


@pytest.mark.root
def test_what_an_attached_process_spawns_is_named(rig):
    child = rig.start(rig.compile("agent/spawns.c"), "posix_spawn", "/bin/true", "wait")
    assert child.read_line() == "ready"
    rig.ctl("attach", child.pid)
    child.write_line("")
    child.finish()
    assert "started /bin/true, which has no agent" in notes(rig)


@pytest.mark.root
def test_a_setuid_child_is_named(rig):
    program = shutil.copy("/bin/true", rig.dir / "privileged")
    os.chown(program, 4321, 4321)
    os.chmod(program, 0o4755)
    rig.profile("env", program)
    assert f"{program}, which is setuid" in notes(rig)
