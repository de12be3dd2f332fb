"""One test's private folder, sockets, history and processes."""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from .compiler import compile_program
from .processes import TIMEOUT, Child, eventually, is_running, kill_children, own_children

SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")
CRASHES = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGILL, -signal.SIGFPE}
NOT_INHERITED = ("GPROFD_", "XDG_", "DEBUGINFOD_", "GMON_", "STATE_DIRECTORY", "NOTIFY_SOCKET", "COLUMNS",
                 "MAKE", "MFLAGS")


def about(seconds, share=0.1):
    """Compares equal to sampled seconds within a share, or within a few samples."""
    return pytest.approx(seconds, rel=share, abs=0.04)


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def accepts_connections(port):
    try:
        socket.create_connection(("127.0.0.1", port), timeout=TIMEOUT).close()
    except OSError:
        return False
    return True


class Service:
    """Drives tests/programs/service.c, which lists its commands."""

    def __init__(self, child):
        self.child = child
        self.pid = child.pid
        assert child.read_line() == "ready"

    def do(self, *commands):
        for command in commands:
            self.child.write_line(command)
            assert self.child.read_line() == "ok", f"the service could not {command!r}"

    def finish(self):
        self.child.finish()


class Rig:
    """Every method that starts a process takes `env` (a None value unsets), `uid` and Popen's options."""

    def __init__(self, install):
        self.install = install
        self.dir = Path(tempfile.mkdtemp(prefix="rig-", dir="/tmp"))  # A socket's path must be short.
        self.dir.chmod(0o755)
        self.socket_dir = self.dir / "sock"
        self.state_dir = self.dir / "state"
        self._logs = self.dir / ".logs"
        self._logs.mkdir()
        self._logs.chmod(0o1777)
        self._children = []
        self._daemons = []
        self._older_children = own_children()

        self.env = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
        self.env.update(GPROFD_SOCKET_DIR=str(self.socket_dir), GPROFD_STATE_DIR=str(self.state_dir),
                        XDG_CONFIG_HOME=str(self.dir / ".config"),
                        PKG_CONFIG_PATH=str(install.prefix / "lib/pkgconfig"))
        for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"):
            self.env[name] = f"log_path={self._logs}/sanitizer:exitcode=99:{os.environ.get(name, '')}"

    # Any process

    def start(self, *argv, env=None, uid=None, **options):
        """Returns a Child with text pipes for stdin and stdout."""
        environment = {**self.env, **(env or {})}
        if uid is not None:
            options = {"user": uid, "group": uid, "extra_groups": [], **options}
        log_path = self._logs / f"{len(self._children)}-{Path(argv[0]).name}.log"
        with log_path.open("w") as log:
            defaults = dict(cwd=self.dir, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log,
                            start_new_session=True, encoding="utf-8", errors="surrogateescape")
            child = Child(list(map(str, argv)), **{**defaults, **options},
                          env={name: str(value) for name, value in environment.items() if value is not None})
        child.log_path = log_path
        self._children.append(child)
        return child

    def run(self, *argv, status=0, input=None, timeout=2 * TIMEOUT, **options):
        """Runs to the end and checks the exit status, unless that is None. Returns a CompletedProcess."""
        child = self.start(*argv, **{"stderr": subprocess.PIPE, **options})
        out, err = child.communicate(input, timeout)
        assert status is None or child.returncode == status, (
            f"{shlex.join(child.args)} exited {child.returncode}, not {status}:\n"
            f"{(out or '')[-2000:]}{(err or '')[-4000:]}")
        return subprocess.CompletedProcess(child.args, child.returncode, out, err)

    def compile(self, source, *flags, compiler=None, name=None):
        """Builds a source in this folder or under tests/programs with -O2 -g, into this folder."""
        return compile_program(self, source, flags, compiler, name)

    # The daemon

    def connect(self, name="control.sock"):
        peer = socket.socket(socket.AF_UNIX)
        try:
            peer.settimeout(TIMEOUT)
            peer.connect(str(self.socket_dir / name))
        except OSError:
            peer.close()
            raise
        return peer

    def request(self, **fields):
        """Sends one request on control.sock, and returns the answer."""
        with self.connect() as peer, peer.makefile("rb") as answers:
            peer.sendall(json.dumps(fields).encode() + b"\n")
            return json.loads(answers.readline())

    def daemon_pid(self):
        """The pid of whatever listens on control.sock, or None."""
        try:
            with self.connect() as peer:
                return struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
        except OSError:
            return None

    def start_daemon(self, *arguments, under=(), **options):
        """Returns the Child once it answers. `under` is a command that execs it, such as prlimit."""
        daemon = self.start(*under, self.install.gprofd, *arguments, stdout=subprocess.DEVNULL, **options)
        self._daemons.append(daemon)
        eventually(lambda: daemon.poll() is not None or self.daemon_pid() == daemon.pid, "gprofd to listen")
        assert daemon.poll() is None, f"gprofd exited {daemon.returncode}: {daemon.log}"
        self.request(command="status")
        return daemon

    def module_copies(self):
        """The contents of the profiled files that the daemon keeps. It may delete one at any moment."""
        copies = []
        for link in (self.state_dir / "modules").glob("*.code"):
            with contextlib.suppress(FileNotFoundError):
                copies.append(link.read_bytes())
        return copies

    # gprofctl, which starts a daemon if the test has not

    def ctl(self, *arguments, **options):
        return self.run(self.install.gprofctl, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.ctl(*arguments, "--json", **options).stdout.encode())

    def functions(self, *arguments, **options):
        """The rows of `flat` by name. Of two with one name, the busier."""
        rows = {}
        for row in self.json("flat", *arguments, **options)["functions"]:
            rows.setdefault(row["name"], row)
        return rows

    def calls(self, function, *arguments, **options):
        """0 for a function that `flat` does not list."""
        return self.functions(*arguments, **options).get(function, {"calls": 0})["calls"]

    def stacks(self, *arguments, **options):
        """Samples by stack, which is a tuple of names from root to leaf."""
        folded = self.ctl("export", *arguments, "--format", "folded", **options).stdout
        pairs = (line.rpartition(" ") for line in folded.splitlines())
        return {tuple(stack.split(";")): int(count) for stack, _, count in pairs}

    def profile(self, *argv, run_options=(), **options):
        """Runs a program to its end under `gprofctl run`."""
        return self.ctl("run", *run_options, "--", *argv, **options)

    def start_profiled(self, *argv, run_options=(), **options):
        return self.start(self.install.gprofctl, "run", *run_options, "--", *argv, **options)

    def start_service(self, *run_options, flags=("-pg",), **options):
        """Starts tests/programs/service.c under `gprofctl run`. `flags` count only the first time."""
        program = self.dir / "service"
        if not program.exists():
            self.compile("service.c", *flags)
        return Service(self.start_profiled(program, run_options=run_options, **options))

    # The end

    def _stop_daemons(self):
        """Lets each daemon exit by itself, so that a sanitizer can look for leaks."""
        for pid in own_children() - self._older_children:
            with contextlib.suppress(OSError, AssertionError):
                if os.path.samefile(f"/proc/{pid}/exe", self.install.gprofd):
                    os.kill(pid, signal.SIGTERM)
                    os.kill(pid, signal.SIGCONT)
                    eventually(lambda: not is_running(pid), timeout=20)

    def _faults(self):
        faults = [f"gprofd died of signal {-daemon.returncode}:\n{daemon.log[-4000:]}"
                  for daemon in self._daemons if daemon.poll() in CRASHES]
        texts = (path.read_text(errors="replace") for path in self._logs.glob("*"))
        return faults + [text[-8000:] for text in texts if SANITIZER_REPORT.search(text)]

    def close(self):
        """Ends every descendant, and fails the test if gprofd crashed or a sanitizer spoke."""
        self._stop_daemons()
        faults = self._faults()
        for child in self._children:
            child.kill()
            child.wait()
            for stream in filter(None, (child.stdin, child.stdout, child.stderr)):
                with contextlib.suppress(OSError):
                    stream.close()
        kill_children(spared=self._older_children)
        if os.environ.get("TEST_KEEP"):
            print(f"kept {self.dir}")
        else:
            shutil.rmtree(self.dir, ignore_errors=True)
        if faults:
            pytest.fail("\n".join(faults), pytrace=False)

    def logs(self):
        """What the started processes wrote to stderr, for the report of a failed test."""
        return "".join(f"--- {shlex.join(child.args)[:200]}\n{child.log[-3000:]}"
                       for child in self._children if child.log_path.exists() and child.log)
