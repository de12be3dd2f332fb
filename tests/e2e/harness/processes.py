"""Waits for processes, and finds and ends every one that a test started."""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import time
from pathlib import Path

TIMEOUT = 60  # seconds; generous, since a busy machine must not fail a test
PR_SET_CHILD_SUBREAPER = 36


def eventually(condition, what="the condition", timeout=TIMEOUT):
    """Returns the first true value of condition(), or fails the test."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        if result := condition():
            return result
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)


def is_running(pid):
    """False for a zombie too, which is what an orphan stays until its test ends."""
    try:
        fields = _stat_fields(pid)
    except OSError:
        return False
    state, threads = fields[0], int(fields[17])
    return state not in (b"Z", b"X") or threads > 1


def process_cpu_seconds(pid):
    """User plus system time by the kernel's own clock for that process."""
    clock = ctypes.c_int()
    failure = ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    assert not failure, f"no CPU clock for pid {pid}: {os.strerror(failure)}"
    return time.clock_gettime(clock.value)


def _stat_fields(pid):
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()


def _is_stopped(pid):
    try:
        return all(_stat_fields(f"{pid}/task/{tid}")[0] == b"T" for tid in os.listdir(f"/proc/{pid}/task"))
    except (FileNotFoundError, ProcessLookupError):  # A thread has just ended.
        return False


def suspend(pid):
    """Sending SIGSTOP is not enough: the other threads go on until the one that takes it gets a CPU."""
    os.kill(pid, signal.SIGSTOP)
    eventually(lambda: _is_stopped(pid), f"process {pid} to stop")


@contextlib.contextmanager
def suspended(pid):
    suspend(pid)
    yield
    os.kill(pid, signal.SIGCONT)


def adopt_orphans():
    """Makes whatever daemonizes a child of this process, so that it can be found and ended by pid."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def own_children():
    found = set()
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            if int(_stat_fields(name)[1]) == os.getpid():
                found.add(int(name))
    return found


def kill_children(spared):
    """Killing a child makes its own children ours, so this repeats until none is left."""
    while doomed := own_children() - spared:
        for pid in doomed:
            os.kill(pid, signal.SIGKILL)
        for pid in doomed:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)


class Child(subprocess.Popen):
    """A started process whose waits all time out. Unless redirected, its stderr is in `log`."""

    log_path = None
    _unread = b""

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def wait(self, timeout=None):
        return super().wait(TIMEOUT if timeout is None else timeout)

    def write_line(self, line):
        self.stdin.write(line + "\n")
        self.stdin.flush()

    def read_line(self, timeout=TIMEOUT):
        """The next line of stdout without its newline. Do not mix with reads of `stdout` itself."""
        while b"\n" not in self._unread:
            waiter = select.poll()
            waiter.register(self.stdout, select.POLLIN)
            assert waiter.poll(timeout * 1000), f"no line from {self.args} in {timeout} s"
            more = os.read(self.stdout.fileno(), 65536)
            assert more, f"{self.args} closed its output; it logged: {self.log[-2000:]}"
            self._unread += more
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode(errors="surrogateescape")

    def finish(self, status=0):
        """Closes its input, and waits for it to exit with that status."""
        if self.stdin:
            with contextlib.suppress(BrokenPipeError):
                self.stdin.close()
        assert self.wait() == status, f"{self.args} exited {self.returncode}: {self.log[-2000:]}"

    def stop(self, how=signal.SIGTERM):
        """Signals it, and returns its exit status."""
        self.send_signal(how)
        return self.wait()
