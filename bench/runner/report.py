"""Prints results as Markdown, and keeps the targets for a closing table."""

import os
import platform
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from .figures import Series, with_unit


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    gcc = subprocess.run(["gcc", "-dumpfullversion"], capture_output=True, text=True, check=True).stdout
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs, "
            f"{memory:.0f} GB, Linux {platform.release().split('-')[0]}, "
            f"{' '.join(platform.libc_ver())}, gcc {gcc.strip()}")


class Report:
    def __init__(self) -> None:
        self._targets: list[list[str]] = []

    def heading(self, title: str) -> None:
        self.text(f"### {title}")

    def text(self, paragraph: str) -> None:
        print(paragraph, end="\n\n", flush=True)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """A Series is shown as its median and spread. Short rows are padded."""
        def line(cells: Sequence[object]) -> str:
            texts = [cell.show() if isinstance(cell, Series) else str(cell) for cell in cells]
            texts += [""] * (len(header) - len(texts))
            return "| " + " | ".join(" ".join(text.replace("|", r"\|").split()) for text in texts) + " |"

        self.text("\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)]))

    def target(self, figure: str, measured: Series | float, unit: str = "", *,
               at_most: float | None = None, at_least: float | None = None) -> None:
        """Notes a figure and its limit for the closing table."""
        series = measured if isinstance(measured, Series) else Series([measured])
        limits = {"at most": at_most, "at least": at_least}
        goal = " and ".join(f"{words} {with_unit(f'{limit:,.10g}', unit)}"
                            for words, limit in limits.items() if limit is not None)
        met = not (at_most is not None and series.median > at_most or
                   at_least is not None and series.median < at_least)
        self.verdict(figure, series.show(unit), goal, met)

    def verdict(self, figure: str, measured: str, goal: str, met: bool) -> None:
        """The same, for a target that is not one number."""
        self._targets.append([figure, measured, goal, "met" if met else "**missed**"])

    def finish(self) -> None:
        if self._targets:
            self.heading("Targets")
            self.table(["Figure", "Measured", "Target", ""], self._targets)
