"""What benchmarks are written with. bench/modules/__init__.py says how to add one."""

from .bench import CHECKOUT, PROGRAMS, Bench, Daemon
from .figures import Series, interleave, interleave_peers
from .processes import (BenchError, Outcome, Process, cpu_seconds, loaded_code, memory_bytes,
                        thread_cpu_seconds, unused_port, wait_for)
from .report import Report

__all__ = [
    "CHECKOUT", "PROGRAMS", "Bench", "BenchError", "Daemon", "Outcome", "Process", "Report", "Series",
    "cpu_seconds", "interleave", "interleave_peers", "loaded_code", "memory_bytes", "thread_cpu_seconds",
    "unused_port", "wait_for",
]
