"""One benchmark's scratch folder, compiled programs and processes."""

import hashlib
import json
import os
import shutil
import socket
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from .processes import TIMEOUT, Outcome, Process, cpu_seconds, wait_for

Value = TypeVar("Value")
Env = Mapping[str, object] | None

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAMS = CHECKOUT / "bench/programs"
CACHE = CHECKOUT / "build/bench-programs"


class Daemon:
    """A gprofd that answers."""

    def __init__(self, process: Process, socket_dir: Path) -> None:
        self.process = process
        self.pid = process.pid
        self._address = str(socket_dir / "control.sock")
        wait_for(self._listens, "gprofd to listen")
        self.request(command="status")

    def _listens(self) -> bool:
        with socket.socket(socket.AF_UNIX) as peer:
            return peer.connect_ex(self._address) == 0

    def request(self, **fields: object) -> Any:
        """One request on control.sock, and its answer."""
        with socket.socket(socket.AF_UNIX) as peer, peer.makefile("rb") as answers:
            peer.settimeout(TIMEOUT)
            peer.connect(self._address)
            peer.sendall(json.dumps(fields).encode() + b"\n")
            return json.loads(answers.readline())

    def settled_seconds(self) -> float:
        """Its CPU time, once it has taken in all that was sent to it."""
        self.request(command="list", points=0, limit=1)
        return cpu_seconds(self.pid)

    def stop(self) -> Outcome:
        return self.process.stop()


class Bench:
    """A failed or overdue process raises BenchError. Whatever still runs at the end is killed."""

    def __init__(self, prefix: Path, quick: bool) -> None:
        self.quick = quick
        self.prefix = prefix
        self.gprofd = prefix / "bin/gprofd"
        self.gprofctl = prefix / "bin/gprofctl"
        self.agent = prefix / "lib/libgprof-agent.so"
        self.dir = Path(tempfile.mkdtemp(prefix="bench-", dir="/tmp"))  # A socket's path must be short.
        self.dir.chmod(0o755)
        self.socket_dir = self.dir / "sock"
        self.state_dir = self.dir / "state"
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(("GPROFD_", "GMON_", "DEBUGINFOD_"))}
        self.env.update(GPROFD_SOCKET_DIR=str(self.socket_dir), GPROFD_STATE_DIR=str(self.state_dir),
                        GPROFD_AUTOSTART="0", HOME=str(self.dir), XDG_CONFIG_HOME=str(self.dir),
                        PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
        self._processes: list[Process] = []
        (self.dir / "logs").mkdir()

    def size(self, full: Value, quick: Value) -> Value:
        """Picks a number of rounds, seconds or the like. `quick` only has to show that it works."""
        return quick if self.quick else full

    def start(self, *argv: object, env: Env = None) -> Process:
        environment = self.env | {name: str(value) for name, value in (env or {}).items()}
        process = Process(argv, environment, self.dir, self.dir / "logs" / str(len(self._processes)))
        self._processes.append(process)
        return process

    def run(self, *argv: object, env: Env = None, timeout: float = TIMEOUT) -> Outcome:
        return self.start(*argv, env=env).finish(timeout)

    def seconds_with(self, daemon: Daemon, *argv: object, env: Env = None) -> float:
        """The CPU time of a program, and of the daemon meanwhile."""
        before = cpu_seconds(daemon.pid)
        return self.run(*argv, env=env).cpu_seconds + daemon.settled_seconds() - before

    def start_daemon(self, *arguments: object) -> Daemon:
        return Daemon(self.start(self.gprofd, *arguments), self.socket_dir)

    def ctl(self, *arguments: object) -> Outcome:
        return self.run(self.gprofctl, *arguments)

    def json(self, *arguments: object) -> Any:
        return json.loads(self.ctl(*arguments, "--json").output)

    def with_agent(self, name: str, **settings: object) -> dict[str, object]:
        """The environment that profiles a program as a run of that name: rate=250 sets GPROFD_RATE."""
        settings = {"name": name, "gmon": 0, **settings}
        return {"LD_PRELOAD": self.agent} | {f"GPROFD_{key.upper()}": settings[key] for key in settings}

    def compile(self, source: str | Path, *flags: object) -> Path:
        """Builds a file of bench/programs, or any other, with -O2 -g. The result is kept in build/."""
        path = PROGRAMS / source
        command = ["g++" if path.suffix == ".cc" else "gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE",
                   f"-I{CHECKOUT}", f"-I{CHECKOUT}/include", str(path), *map(str, flags)]
        inputs = [Path(word) for word in command if word.startswith("/")]
        inputs += [Path(shutil.which(command[0]) or "")]
        if path.is_relative_to(CHECKOUT):
            inputs += sorted([*PROGRAMS.glob("*.h"), *(CHECKOUT / "include").glob("*.h")])
        digest = hashlib.sha256(repr([word.replace(str(self.dir), "") for word in command]).encode())
        for file in filter(Path.is_file, inputs):
            digest.update(file.read_bytes())
        suffix = ".o" if "-c" in flags else ".so" if "-shared" in flags else ""
        output = CACHE / digest.hexdigest()[:16] / (path.stem + suffix)
        if not output.exists():
            output.parent.mkdir(parents=True, exist_ok=True)
            self.run(*command, "-o", output.with_name("partial"), timeout=900)
            output.with_name("partial").rename(output)
        return output

    def close(self) -> None:
        for process in reversed(self._processes):
            process.kill()
        shutil.rmtree(self.dir, ignore_errors=True)
