"""Drives tests/programs/timing/requests.c, and reads what was timed."""


class Requests:
    def __init__(self, rig, *run_options, flags=(), child=None):
        program = rig.dir / "requests"
        if not program.exists():
            rig.compile("timing/requests.c", "-foptimize-sibling-calls", *flags)
        self.child = child or rig.start_profiled(program, run_options=run_options)
        self.pid = self.child.pid
        assert self.child.read_line() == "ready"

    def do(self, command):
        self.child.write_line(command)
        return self.child.read_line()

    def serve(self, count):
        return sorted(map(float, self.do(f"serve {count}").split()))


def rows(rig, *arguments):
    return {row["name"]: row for row in rig.json("latency", *arguments)["functions"]}


def calls(rig, *arguments):
    return {name: row["calls"] for name, row in rows(rig, *arguments).items()}


def share(stacks, name):
    return sum(count for stack, count in stacks.items() if name in stack) / sum(stacks.values())
