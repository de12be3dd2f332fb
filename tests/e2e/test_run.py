"""gprofctl run: the program is itself, gets the agent, and runs whatever else goes wrong."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import eventually, is_running


def environment_of(rig, *run_options, **options):
    lines = rig.profile("env", "-0", run_options=run_options, **options).stdout.split("\0")
    return dict(line.split("=", 1) for line in lines if line)


def test_the_program_keeps_its_pid_streams_descriptors_and_status(rig):
    script = "echo $$; cat; ls /proc/$$/fd; echo complaint >&2; exit 9"
    shell = rig.start_profiled("sh", "-c", script)
    output, _ = shell.communicate("input\n", 60)
    assert output.split() == [str(shell.pid), "input", "0", "1", "2"]
    assert (shell.returncode, shell.log) == (9, "complaint\n")


@pytest.mark.parametrize("options", [[], ["--report"]])
def test_the_program_inherits_ignored_and_blocked_signals_and_no_child(rig, options):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})

    show = ["grep", "-hE", "^Sig(Blk|Ign)|^[0-9]", "/proc/self/status", "/proc/thread-self/children"]
    plain = rig.run(*show, preexec_fn=prepare).stdout
    assert rig.profile(*show, run_options=options, preexec_fn=prepare).stdout == plain


@pytest.mark.parametrize("options", [[], ["--report"]])
def test_a_program_that_cannot_start(rig, options):
    (rig.dir / "data").write_text("")
    shutil.copy("/bin/true", rig.dir / "nearby")
    assert "absent" in rig.profile("absent", run_options=options, status=127).stderr
    assert "Try ./nearby" in rig.profile("nearby", run_options=options, status=127).stderr
    assert "Permission denied" in rig.profile("./data", run_options=options, status=126).stderr
    assert rig.json("list")["runs"] == []


@pytest.mark.parametrize("option, value", [
    ("--rate", "1001"), ("--rate", "fast"), ("--label", "version"), ("--label", "a=1,2"), ("--name", "123"),
    ("--name", "a/b"), ("--name", "web~1"), ("--name", "")])
def test_bad_options_are_quoted_and_start_nothing(rig, option, value):
    assert f'"{value}"' in rig.profile("touch", "ran", run_options=[option, value], status=2).stderr
    assert not (rig.dir / "ran").exists() and rig.daemon_pid() is None


def test_an_unwritable_output_is_found_before_the_program_runs(rig):
    result = rig.profile("touch", "ran", run_options=["-o", "no/such.gprof"], status=1)
    assert "no/such.gprof" in result.stderr and not (rig.dir / "ran").exists()


def test_the_environment_has_this_runs_settings_alone(rig):
    read = re.findall(rb"GPROFD_[A-Z_]+(?=\0)", rig.install.agent.read_bytes())
    settings = {name.decode(): "on" for name in read if name != b"GPROFD_DISABLE"}
    assert "GPROFD_HEAP" in settings
    stale = {**settings, "GPROFD_LABELS": "old=1", "GPROFD_SOCKET_DIR": "sock",
             "LD_PRELOAD": f"libm.so.6 {rig.install.agent}"}
    found = environment_of(rig, "--name", "web", "--rate", "50", "--label", "a=1", "--label", "b=x=y",
                           env=stale)
    assert found["LD_PRELOAD"] == f"libm.so.6:{rig.install.agent}.0"
    assert found["GPROFD_SOCKET_DIR"] == str(rig.socket_dir)
    assert found["GPROFD_RATE"] == "50" and [name for name in settings if found.get(name) == "on"] == []
    (run,) = rig.json("list")["runs"]
    assert (run["name"], run["labels"]["b"], "old" in run["labels"]) == ("web", "x=y", False)


def test_a_run_inside_a_run_is_its_own(rig):
    program = rig.compile("client/errands.c", "-pg")
    rig.profile("sh", "-c", f"{rig.install.gprofctl} run -- {program} 5 0; {program} 70 0")
    assert (rig.calls("fetch", "errands"), rig.calls("fetch", "sh")) == (5, 70)


def test_a_moved_installation_with_a_space_in_its_path_and_no_development_files(rig):
    moved = Path(shutil.copytree(rig.install.prefix, rig.dir / "my tools", symlinks=True))
    (moved / "lib/libgprof-agent.so").unlink()
    result = rig.run(moved / "bin/gprofctl", "run", rig.compile("client/errands.c", "-pg"), 3, 0)
    assert (result.stderr, rig.calls("fetch")) == ("", 3)
    assert os.readlink(f"/proc/{rig.daemon_pid()}/exe") == str(moved / "bin/gprofd")


def test_report_follows_the_program_and_keeps_its_status(rig):
    program = rig.compile("client/errands.c", "-pg")
    result = rig.profile("sh", "-c", f"{program} 1234 0; echo out; exit 5", status=5,
                         run_options=["--report", "-o", "run.gprof"])
    assert result.stdout == "out\n"
    assert [line for line in result.stderr.splitlines() if "1234" in line and line.endswith(" fetch")]
    assert rig.calls("fetch", "run.gprof") == 1234


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_a_signal_reaches_the_program_and_then_the_caller(rig, number):
    service = rig.start_service("--report")
    service.do("ping 77", "flush")
    assert service.child.stop(number) == -number
    assert "77" in service.child.log and "ping" in service.child.log


def test_a_static_program_runs_with_a_warning(rig):
    result = rig.profile(rig.compile("client/errands.c", "-static"), 1, 0)
    assert "static" in result.stderr and "pkg-config" in result.stderr


def test_the_started_daemon_shares_nothing(rig):
    with open(rig.dir / "held", "w") as held:
        rig.profile("true", pass_fds=[held.fileno()],
                    env={"GPROFD_STATE_DIR": "relative", "LD_PRELOAD": "libm.so.6", "GPROFD_RUN": "off"})
    pid = rig.daemon_pid()
    process = Path(f"/proc/{pid}")
    assert (os.getsid(pid), os.readlink(process / "cwd")) == (pid, "/")
    assert not [fd for fd in (process / "fd").iterdir() if os.path.realpath(fd) == held.name]
    assert not {b"LD_PRELOAD", b"GPROFD_RUN"} & {
        entry.partition(b"=")[0] for entry in (process / "environ").read_bytes().split(b"\0")}
    assert any((rig.dir / "relative").iterdir())
    rig.ctl("shutdown")
    assert not is_running(pid)


def test_racing_starts_share_one_daemon(rig):
    racers = [rig.start_profiled("true", run_options=["--name", f"racer{i}"]) for i in range(8)]
    for racer in racers:
        racer.finish()
    eventually(lambda: len(rig.json("list")["runs"]) == len(racers), "every run")


def test_the_program_runs_when_no_daemon_can_start(rig):
    result = rig.profile("echo", "ran", env={"GPROFD_STATE_DIR": "/dev/null/state"})
    assert result.stdout == "ran\n" and "/dev/null" in result.stderr
    result = rig.profile("echo", "ran", env={"GPROFD_AUTOSTART": "0"}, run_options=["--report"], status=1)
    assert result.stdout == "ran\n" and "GPROFD_AUTOSTART" in result.stderr
    assert rig.daemon_pid() is None


def test_a_stopped_daemon_delays_the_program_only_briefly_and_loses_nothing(rig):
    daemon = rig.start_daemon()
    daemon.send_signal(signal.SIGSTOP)
    service = rig.start_service()
    service.do("ping 4")
    daemon.send_signal(signal.SIGCONT)
    eventually(lambda: rig.json("status")["agents"] == 1, "the agent")
    assert rig.calls("ping") == 4 and "has not answered" in service.child.log


def test_an_unsafe_socket_directory_gets_no_agent(rig):
    rig.socket_dir.mkdir()
    rig.socket_dir.chmod(0o777)
    assert "LD_PRELOAD" not in environment_of(rig)
    assert str(rig.socket_dir) in rig.ctl("list", status=1).stderr


def test_the_kill_switch_is_obeyed(rig):
    assert "LD_PRELOAD" not in environment_of(rig, env={"GPROFD_DISABLE": "1"})
    assert rig.daemon_pid() is None
