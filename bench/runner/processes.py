"""Starts processes under limits, and reads what they cost from the kernel."""

import contextlib
import os
import re
import resource
import select
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")

TIMEOUT = 120.0
LARGEST_FILE = 2 << 30


class BenchError(Exception):
    """Something could not be measured."""


def wait_for(condition: Callable[[], Value], what: str, timeout: float = 30) -> Value:
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise BenchError(f"waited {timeout:g} s for {what}")
        time.sleep(0.02)
    return result


def unused_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def cpu_seconds(pid: int) -> float:
    """User and system time of a live process, by its own clock."""
    return time.clock_gettime(~pid << 3 | 2)


def family_cpu_seconds(pid: int) -> float:
    """The same with the children that it has waited for, whose time is known only to a tick."""
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return cpu_seconds(pid) + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def thread_cpu_seconds(pid: int, name: str) -> float:
    """The same for its live threads of that name."""
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads
               if (thread / "comm").read_text() == name + "\n") / 1e9


def memory_bytes(pid: int, field: str = "VmRSS") -> int:
    """A line of /proc/PID/status. VmHWM is the peak."""
    found = re.search(rf"^{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text(), re.M)
    if not found:
        raise BenchError(f"process {pid} has ended")
    return int(found[1]) * 1024


def loaded_code(pid: int, name: str) -> list[bytes]:
    """The executable mappings of the files that have that in their path."""
    maps = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    spans = [[int(end, 16) for end in words[0].split("-")] for words in maps
             if "x" in words[1] and name in words[-1]]
    if not spans:
        raise BenchError(f"process {pid} has no {name}")
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return [os.pread(memory.fileno(), end - start, start) for start, end in spans]


@dataclass
class Outcome:
    """CPU time includes the children that the process waited for."""

    output: str
    cpu_seconds: float
    wall_seconds: float


class Process:
    """A process group of its own. Its output goes to files, which cannot grow past LARGEST_FILE."""

    def __init__(self, argv: Sequence[object], env: Mapping[str, str], folder: Path, log: Path) -> None:
        self.name = Path(str(argv[0])).name
        self._output, self._errors = log.with_suffix(".out"), log.with_suffix(".err")
        if resource.getrlimit(resource.RLIMIT_FSIZE)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_FILE, resource.RLIM_INFINITY))
        with self._output.open("wb") as output, self._errors.open("wb") as errors:
            self._began = time.monotonic()
            try:
                self._child = subprocess.Popen([str(word) for word in argv], env=env, cwd=folder, bufsize=0,
                                               stdin=subprocess.PIPE, stdout=output, stderr=errors,
                                               start_new_session=True)
            except OSError as error:
                raise BenchError(f"{self.name}: {error.strerror}") from error
        self.pid = self._child.pid

    @property
    def output(self) -> str:
        return self._output.read_text(errors="replace")

    def write_line(self, line: str) -> None:
        assert self._child.stdin
        self._child.stdin.write(line.encode() + b"\n")

    def wait_for_output(self, text: str, timeout: float = 30) -> None:
        wait_for(lambda: text in self.output, f"{self.name} to print {text!r}", timeout)

    def finish(self, timeout: float = TIMEOUT, statuses: Sequence[int] = (0,)) -> Outcome:
        """Closes its input, and waits for it to end with one of those statuses."""
        assert self._child.stdin
        self._child.stdin.close()
        with open(os.pidfd_open(self.pid), "rb") as ending:
            waiter = select.poll()
            waiter.register(ending, select.POLLIN)
            if not waiter.poll(timeout * 1000):
                self.kill()
                raise BenchError(f"{self.name} did not end within {timeout:g} s")
        wall_seconds = time.monotonic() - self._began
        _, status, usage = os.wait4(self.pid, 0)
        self._child.returncode = os.waitstatus_to_exitcode(status)
        if self._child.returncode not in statuses:
            complaint = self._errors.read_text(errors="replace").strip()[-300:]
            raise BenchError(f"{self.name} exited {self._child.returncode}: {complaint}")
        return Outcome(self.output, usage.ru_utime + usage.ru_stime, wall_seconds)

    def stop(self, how: int = signal.SIGTERM) -> Outcome:
        os.kill(self.pid, how)
        return self.finish(statuses=(0, -how))

    def kill(self) -> None:
        """Ends it and its group, unless it has been waited for."""
        if self._child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._child.communicate()
