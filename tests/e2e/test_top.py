"""`gprofctl top` in a pseudo-terminal, whose screen tmux keeps, and without one."""

import os
import re
import shlex
import signal

import pytest

from harness import eventually

SCRIPT = 'stty -g >before; sh -c \'echo $$ >pid; exec "$@"\' - "$@"; echo "status $?"; stty -g >after; cat'


class Terminal:
    def __init__(self, rig, *arguments):
        self.rig = rig
        command = shlex.join(["sh", "-c", SCRIPT, "-", str(rig.install.gprofctl), "top", *arguments])
        self.tmux("new-session", "-d", "-x", 100, "-y", 24, command)

    def tmux(self, *arguments):
        return self.rig.run("tmux", "-u", "-S", self.rig.dir / "tmux", "-f", "/dev/null", *arguments,
                            env={"TMUX": None, "SHELL": "/bin/sh"}).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def expect(self, pattern, absent=r"\A\Z."):
        """The match, once the screen has `pattern` and not `absent`."""
        screens = [""]

        def look():
            screens[0] = self.tmux("capture-pane", "-p")
            return not re.search(absent, screens[0], re.M) and re.search(pattern, screens[0], re.M)

        try:
            return eventually(look, f"{pattern!r} on the screen")
        finally:
            print(screens[0])

    def expect_restored(self, status):
        self.expect(f"^status {status}$", absent="FUNCTION")
        before, after = self.rig.dir / "before", self.rig.dir / "after"
        assert eventually(lambda: after.exists() and after.read_text()) == before.read_text()
        modes = self.tmux("display-message", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}")
        assert modes.split() == ["0", "1", "0"]


@pytest.fixture
def daemon(rig):
    return rig.start_daemon()


@pytest.fixture
def service(rig, daemon):
    service = rig.start_service()
    service.do("grind 0.3", "thread worker crunch 0.1", "ping 50000")
    return service


@pytest.fixture
def top(rig, service):
    terminal = Terminal(rig, "--last", "10m", "--interval", "200ms")
    terminal.expect(r"\*SELF%.*\n.* grind ")
    return terminal


def test_sorting_and_filtering(top):
    top.press("s")
    top.expect(r"\*TOTAL%")
    top.press("s")
    top.expect(r"\*CALLS/S.*\n.* \d+  ping ")
    top.press("/", "C", "r", "u", "x", "BSpace", "Enter")
    top.expect(r'with "Cru".*\n.*\n.* crunch ', absent="grind")
    top.press("Escape")
    top.expect(" grind ")
    top.press("q")
    top.expect_restored(0)


def test_callers_and_callees(top):
    top.press("Enter")
    top.expect(r"callees of grind\.\n.*\n.* from obey .*\n.*\d  grind ")
    top.press("Up", "Enter")
    top.expect(r"callees of obey\.(.*\n)+.* calls grind (.*\n)+.* calls repeat ")
    top.press("Left")
    top.expect(r"\d  ping ", absent="callees")


def test_source_and_metric(rig, service, top):
    top.press("a")
    top.expect(r"Source of grind\.(.*\n)+.*void grind\(double seconds\)(.*\n)+.*\d \|     burn\(seconds\);")
    top.press("Escape")
    top.expect(r"% CPU(.*\n)+.* ping ")
    rig.ctl("set", "--wall", "on")
    service.do("nap 0.3")
    top.press("m")
    top.expect(r"wall time of(.*\n)+.* nap ")
    top.press("m")
    top.expect("the heap was not sampled")
    top.press("m", "m", "m")
    top.expect(r"% CPU(.*\n)+.* ping ")


def test_threads(top):
    top.press("t")
    top.expect(r"THREAD.*\n.*\d+ service .*\n.*\d+ worker ")
    top.press("Down", "Enter")
    top.expect(r"Thread \d+ \(worker\).*\n.*\n.* crunch ", absent="grind")
    top.press("Left", "t")
    top.expect(" grind ")


def test_resizing(top):
    for width, height in ((40, 8), (5, 2), (1, 1), (160, 50)):
        top.tmux("resize-window", "-x", width, "-y", height)
        if width >= 40:
            top.expect(rf"\A(.*\n){{3}}.*grind.*\n(.*\n){{{height - 5}}}q quit")
    top.expect(r"grind {60,}service")


def test_a_daemon_restart(rig, daemon, service, top):
    daemon.stop(signal.SIGKILL)
    top.expect("Waiting for gprofd")
    assert rig.daemon_pid() is None
    rig.start_daemon()
    service.do("pong 7")
    top.expect(" pong ")


def test_a_stopped_daemon_does_not_hold_the_keyboard(daemon, top):
    daemon.send_signal(signal.SIGSTOP)
    top.press("t")
    top.expect("THREAD")
    top.press("q")
    top.expect_restored(0)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_restores_the_terminal(rig, top, how):
    os.kill(int((rig.dir / "pid").read_text()), how)
    top.expect_restored(128 + how)


def test_plain_frames(rig, service):
    text = rig.ctl("top", "--frames", 2, "--interval", "100ms", "--last", "10m").stdout
    shares = re.findall(r"([\d.]+) +[\d.]+ +[\d.]+  grind ", text)
    assert [float(share) for share in shares] == [pytest.approx(75, abs=10)] * 2
    assert "\x1b" not in text

    text = rig.ctl("top", "-n", 1, "--last", "10m", "--filter", "ping").stdout
    amount, unit = re.search(r"in the ([\d.]+)(m?s)", text).groups()
    rate = int(re.search(r"(\d+)  ping ", text)[1])
    assert rate * float(amount) / (1000 if unit == "ms" else 1) == pytest.approx(50000, rel=0.1)
    assert "grind" not in text


def test_the_window_moves_on(rig, service):
    eventually(lambda: "grind" not in rig.ctl("top", "-n", 1, "--last", "1s").stdout)
    assert "crunch" not in rig.ctl("top", "--for", "100ms").stdout


def test_mistakes(rig, service):
    assert "service" in rig.ctl("top", "sevrice", status=1).stderr
    assert "100ms" in rig.ctl("top", "--interval", "1ms", status=2).stderr
