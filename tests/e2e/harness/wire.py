"""An agent's side of include/wire.h, for sending exactly what a test wants, at any time of day."""

import os
import socket
import struct
import time

HELLO, MODULE, BATCH, DONE, SYNC, ACK, CONTROL = 1, 2, 3, 4, 5, 32, 33
THREAD, LABELS, SAMPLE, ARCS, BLOCKS, NOTE, AMOUNT = range(64, 71)
NAMED_MODULE, NAME = 76, 77
CPU, WALL, CALLS, EXECUTIONS = range(4)
COUNTING, WALL_DENIED, EXIT = 4, 8, 16
SECOND = 10**9


def frame(kind, fixed=b"", tail=b""):
    body = fixed + tail
    return struct.pack("IHH", len(body), kind, len(fixed)) + body + bytes(-len(body) % 8)


def texts(*words):
    return b"".join(os.fsencode(word) + b"\0" for word in words)


def hello(name, token, stream, started=None, labels="", cgroup="", version=1, flags=1):
    fixed = struct.pack("II16s16sqII", 0x64667067, version, stream, token,
                        int((started or time.time()) * SECOND), flags, 250)
    return frame(HELLO, fixed, texts(name, f"/bin/{name}", labels, cgroup))


def module(path="/bin/made-up", number=1, flags=1, size=0, kind=0):
    return frame(MODULE,
                 struct.pack("IIQQQqII64sQ", number, flags, 0, hash(path) & 0xffff, size, 0, 0, 0, b"",
                             kind),
                 texts(path))


def thread(number=1, name="main", started=1, ended=0, user=0):
    return frame(THREAD,
                 struct.pack("IIqqQQ16s", number, 1000 + number, started, ended, user, 0, name.encode()))


def labels(number, **pairs):
    return frame(LABELS, struct.pack("II", number, len(pairs)), texts(*sum(pairs.items(), ())))


def sample(*offsets, count=1, thread=1, labels=0):
    """`count` hundredths of a second in a stack of module 1, leaf first."""
    stack = [1 << 48 | offset for offset in offsets or (16,)]
    return frame(SAMPLE, struct.pack("QIIII", count * SECOND // 100, count, thread, labels, 0),
                 struct.pack(f"{len(stack)}Q", *stack))


def amount(metric, raw, *addresses, kind=AMOUNT):
    return frame(kind, struct.pack("QIIII", raw, 1, 1, 0, metric),
                 struct.pack(f"{len(addresses)}Q", *addresses))


def note(text, unless_metric=0):
    return frame(NOTE, struct.pack("II", unless_metric, 0), texts(text))


def jit_module(number):
    return frame(NAMED_MODULE, struct.pack("II", number, 1))


def name(address, text="", same_as=0):
    return frame(NAME, struct.pack("QQ", address, same_as), texts(text))


def arc(calls):
    return frame(ARCS, struct.pack("II", 1, 0), struct.pack("3Q", 1 << 48 | 32, 1 << 48 | 16, calls))


def batch(number, *parts, end=None, length=0.25, flags=0, rate=100):
    """The agent's monotonic clock is taken to be the time of day."""
    end_ns = int((end or time.time()) * SECOND)
    start_ns = end_ns - int(length * SECOND)
    fixed = struct.pack("QqqqqQQII", number, start_ns, start_ns, end_ns, end_ns, 0, 0, rate, flags)
    return frame(BATCH, fixed, b"".join(parts))


class FakeAgent:
    """One stream. As a context manager it ends the stream, since its pid, the test's, lives on."""

    def __init__(self, rig, name="fake", token=None, **greeting):
        self.rig = rig
        self.token = token or os.urandom(16)
        self.greeting = hello(name, self.token, os.urandom(16), **greeting) + module()
        self.number = 0
        self.orders = []
        self.connect()

    def connect(self):
        self.peer = self.rig.connect("agent.sock")
        self.peer.sendall(self.greeting)
        self.acknowledged()

    def acknowledged(self):
        """The next (received, stored). Orders that come first are answered."""
        while True:
            size, kind, _ = struct.unpack("IHH", self.peer.recv(8, socket.MSG_WAITALL))
            body = self.peer.recv(size + -size % 8, socket.MSG_WAITALL)
            if kind == ACK:
                return struct.unpack_from("QQ", body)
            self.orders.append(struct.unpack_from("II", body, 8))
            self.peer.sendall(frame(DONE, body[:8] + bytes(8)))

    def send(self, *parts, **options):
        self.number += 1
        self.peer.sendall(batch(self.number, *parts, **options))

    def sync(self):
        self.peer.sendall(frame(SYNC))
        while self.acknowledged()[0] < self.number:
            pass

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if not failure:
            self.send(flags=EXIT, length=0)
            self.sync()
        self.peer.close()
