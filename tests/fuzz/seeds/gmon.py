"""Writes a first gmon.out for fuzz_gmon, with every kind of record and a cycle, into a folder."""

import struct
import sys
from pathlib import Path

header = b"gmon" + struct.pack("I12x", 1)
histogram = struct.pack("=BQQII15sc64H", 0, 0, 0xfc, 64, 100, b"seconds", b"s", *range(64))
arcs = b"".join(struct.pack("=BQQI", 1, *arc) for arc in [
    (0x12, 0x25, 3), (0x28, 0x38, 7), (0x3a, 0x25, 4), (0x3c, 0x38, 2), (0x3e, 0x5e, 0xffffffff)])
blocks = struct.pack("=BIQQ", 2, 1, 0x30, 9)
Path(sys.argv[1], "whole").write_bytes(header + histogram + arcs + blocks)
