"""Reads gprof's layout, and reads and rewrites gmon.out files, for the tests that compare with gprof."""

import re
import struct
from collections import namedtuple

FlatRow = namedtuple("FlatRow", "seconds calls")
Relative = namedtuple("Relative", "self children calls")
Entry = namedtuple("Entry", "self children called callers callees")

HEADER = b"gmon" + struct.pack("I12x", 1)
HISTOGRAM = struct.Struct("=BQQII16s")
ARC = struct.Struct("=BQQI")
GRAPH_HEADING = "index % time    self  children    called     name\n"


def flat_rows(report):
    table = re.search(r"s/call  name +\n(.*?)(?:^\f|^$|\Z)", report, re.S | re.M)[1]
    rows = (re.fullmatch(r" *\S+ +\S+ +(\S+) +(?:(\d+) +\S+ +\S+  )?(.+)", line)
            for line in table.splitlines())
    return {row[3]: FlatRow(float(row[1]), int(row[2] or 0)) for row in rows}


def _read_entry(lines):
    name, own, callers, callees = None, None, {}, {}
    for line in lines:
        found = re.fullmatch(r"(\[\d+\] +\S+)? +(?:(\d+\.\d+) +(\d+\.\d+))? +(?:([\d+/]+) +)?"
                             r"(.+?)(?: <cycle \d+>)? [\[(]\d+[\])]", line)
        if found and found[1]:
            name, own = found[5], (float(found[2]), float(found[3]), found[4])
        elif found:
            relative = Relative(float(found[2] or 0), float(found[3] or 0), found[4])
            (callees if name else callers)[found[5]] = relative
        else:
            assert line.strip() == "<spontaneous>"
    return name, Entry(*own, callers, callees)


def graph_entries(report):
    blocks = report.split(GRAPH_HEADING)[1].split("-" * 47 + "\n")[:-1]
    return dict(_read_entry(block.splitlines()) for block in blocks)


def histogram(low, high, bins, rate=100):
    return HISTOGRAM.pack(0, low, high, len(bins), rate, b"seconds".ljust(15, b"\0") + b"s") + (
        struct.pack(f"{len(bins)}H", *bins))


def split_glibc_file(path):
    """The range, bins and arcs of a file from glibc, which has one histogram and then its arcs."""
    content = path.read_bytes()
    _, low, high, count, _, _ = HISTOGRAM.unpack_from(content, len(HEADER))
    start = len(HEADER) + HISTOGRAM.size
    arcs = [arc[1:] for arc in ARC.iter_unpack(content[start + 2 * count:])]
    return low, high, list(struct.unpack_from(f"{count}H", content, start)), arcs


def write_gmon(path, low, high, bins, arcs, rate=100):
    path.write_bytes(HEADER + histogram(low, high, bins, rate) + b"".join(ARC.pack(1, *arc) for arc in arcs))


def symbols(rig, program):
    """The address and size of each function."""
    lines = map(str.split, rig.run("nm", "-S", "--defined-only", program).stdout.splitlines())
    return {line[3]: (int(line[0], 16), int(line[1], 16))
            for line in lines if len(line) == 4 and line[2] in "tTW"}


def put_samples(rig, program, samples, path=None):
    """Replaces the samples that glibc wrote, with so many in the middle of each function."""
    low, high, bins, arcs = split_glibc_file(rig.dir / "gmon.out")
    bins = [0] * len(bins)
    functions = symbols(rig, program)
    for name, count in samples.items():
        address, size = functions[name]
        bins[(address + size // 2 - low) * len(bins) // (high - low)] = count
    write_gmon(path or rig.dir / "gmon.out", low, high, bins, arcs)
