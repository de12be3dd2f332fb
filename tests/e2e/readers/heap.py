"""Starts tests/programs/heap/blocks.c, and compares heap figures within their sampling error."""

import collections

import pytest

from harness import Service

INTERVAL = 32768
HEAP = ("--heap", "--heap-interval", INTERVAL)


def megabytes(want, interval=INTERVAL):
    """Compares equal to bytes within five standard deviations."""
    return pytest.approx(want * 1e6, abs=5 * (abs(want) * 1e6 * interval) ** 0.5)


def own(rig, metric, *arguments, field="self_bytes"):
    """Each function's figure, which is 0 for one that is not listed."""
    rows = rig.functions(*arguments, "--metric", metric)
    return collections.defaultdict(int, {name: row[field] for name, row in rows.items()})


def resident_of(pid):
    with open(f"/proc/{pid}/statm") as statm:
        return int(statm.read().split()[1]) * 4096


def start_blocks(rig, *flags, run_options=HEAP, **options):
    program = rig.compile("heap/blocks.c", "-fno-builtin", *flags)
    return Service(rig.start_profiled(program, run_options=run_options, **options))
