"""Writes first inputs for fuzz_eh_frame.c: an index, one common entry and one function each."""

import struct
import sys
from pathlib import Path

PROGRAMS = {
    "frame_pointer": "410e108602430d06",
    "early_return": "410e108302480a0e08410b",
    "plt_stub": "0f0b770880003f1a3b2a332422",
    "realigned": "0f037678061006027600",
    "outermost": "0710",
}
CODE = bytes.fromhex("554889e541544883ec104829c4e8eeffffffffd7c9c348c7c00f0000000f05")


def entry(body):
    return struct.pack("<I", len(body)) + body


def module(program):
    common = entry(bytes.fromhex("00000000017a5200017810011b0c07089001"))
    function_at = 20 + len(common)
    index = bytes.fromhex("011b033b") + struct.pack("<iIii", 16, 1, 0, function_at)
    function = entry(struct.pack("<IiIB", len(common) + 4, -function_at - 8, 64, 0) + program)
    return index + common + function + CODE


for name, text in PROGRAMS.items():
    for is_blocked in (0, 1):
        start = bytes([12, is_blocked]) + bytes([8, 21, 16, 181] * 8)
        Path(sys.argv[1], f"{name}-{is_blocked}").write_bytes(start + module(bytes.fromhex(text)))
