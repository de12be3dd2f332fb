"""Writes first inputs for fuzz_wire.c into a folder."""

import struct
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "e2e/harness"))
import wire  # noqa: E402

EVERYTHING = (wire.thread(), wire.thread(2, ended=5), wire.labels(1, route="/"),
              wire.sample(16, 32, labels=1),
              wire.arc(3), wire.frame(wire.BLOCKS, bytes(8), struct.pack("QQ", 1 << 48 | 20, 2)),
              wire.frame(wire.NOTE, tail=wire.texts("a note")))
PLACE, NUMBER, HEAP_FRAME = 1 << 48 | 16, 1 << 47, 71
STATEMENT = wire.frame(HEAP_FRAME, struct.pack("qqIIQqq", 2, 1, 4096, 4096, 1, 0, 0))
SEEDS = {
    "timed calls": wire.batch(1, wire.thread(), wire.amount(5, 2000000, PLACE, NUMBER | 541),
                              *(wire.amount(metric, 2000000, PLACE, NUMBER | 2000, PLACE + 16)
                                for metric in range(6, 10))),
    "heap": wire.batch(1, STATEMENT, wire.thread(),
                       *(wire.amount(metric, 4096, PLACE) for metric in range(10, 14))),
    "greeting": wire.hello("name", b"t" * 16, b"s" * 16),
    "batches": wire.module(flags=25) + wire.batch(1, *EVERYTHING, flags=wire.COUNTING) + wire.frame(wire.SYNC)
    + wire.batch(2, wire.thread(name="renamed"), wire.sample(48), flags=wire.EXIT),
    "names": wire.batch(1, wire.jit_module(1), wire.name(1 << 48 | 8, "made"),
                        wire.name(1 << 48 | 16, same_as=1 << 48 | 8), wire.sample(16, 8)),
    "answers": wire.frame(wire.DONE, bytes(16)) + wire.batch(1, wire.sample(), end=1e6),
}
for name, data in SEEDS.items():
    (Path(sys.argv[1]) / name).write_bytes(data)
