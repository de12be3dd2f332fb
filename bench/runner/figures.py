"""Repeated measurements: how they are taken, combined and shown."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TypeVar

from .processes import BenchError

Key = TypeVar("Key")
Value = TypeVar("Value")


def interleave(rounds: int, contenders: Mapping[Key, Callable[[], Value]]) -> dict[Key, list[Value]]:
    """Calls each contender once a round. The order rotates, so that drift falls on all alike."""
    names = list(contenders)
    results: dict[Key, list[Value]] = {name: [] for name in names}
    for done in range(rounds):
        for place in range(len(names)):
            name = names[(done + place) % len(names)]
            results[name].append(contenders[name]())
    return results


def interleave_peers(rounds: int, contenders: Mapping[Key, Callable[[], Value]]
                     ) -> tuple[dict[Key, list[Value]], dict[Key, str]]:
    """The same, but a contender that fails drops out. Also returns what to print in place of each."""
    excuses: dict[Key, str] = {}

    def attempt(name: Key) -> list[Value]:
        try:
            return [] if name in excuses else [contenders[name]()]
        except BenchError as error:
            excuses[name] = f"could not run here: {error}"
            return []

    results = interleave(rounds, {name: partial(attempt, name) for name in contenders})
    return {name: sum(results[name], []) for name in results if name not in excuses}, excuses


def show_number(value: float, like: float | None = None) -> str:
    """Three significant digits, or as many decimals as `like` would get."""
    size = abs(value if like is None else like)
    decimals = min(4, max(0, 2 - math.floor(math.log10(size)))) if size else 0
    return f"{value:,.{decimals}f}"


class Series:
    """One figure a round. Arithmetic pairs the rounds up, which cancels drift between them."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = list(values)

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def spread(self) -> float:
        """Half the distance between the quartiles."""
        if len(self.values) < 2:
            return 0
        low, _, high = statistics.quantiles(self.values, n=4, method="inclusive")
        return (high - low) / 2

    def _pair(self, other: Series | float, combine: Callable[[float, float], float]) -> Series:
        others = other.values if isinstance(other, Series) else [other] * len(self.values)
        return Series(combine(left, right) for left, right in zip(self.values, others, strict=True))

    def __add__(self, other: Series | float) -> Series:
        return self._pair(other, lambda left, right: left + right)

    def __sub__(self, other: Series | float) -> Series:
        return self._pair(other, lambda left, right: left - right)

    def __mul__(self, other: Series | float) -> Series:
        return self._pair(other, lambda left, right: left * right)

    def __truediv__(self, other: Series | float) -> Series:
        return self._pair(other, lambda left, right: left / right)

    def show(self, unit: str = "") -> str:
        """Like "1.21 ± 0.02 ms"."""
        like = max(abs(self.median), self.spread)
        spread = f" ± {show_number(self.spread, like)}" if len(self.values) > 1 else ""
        return with_unit(show_number(self.median, like) + spread, unit)


def with_unit(number: str, unit: str) -> str:
    return number + unit if unit[:1] in ("", "%") else f"{number} {unit}"
