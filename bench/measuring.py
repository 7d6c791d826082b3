"""Timing things, and the rows that report them."""

import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")
Measure = Callable[[], float]
"""Does some work once, and returns the seconds that it took."""


class Row(NamedTuple):
    """A row of the table in `docs/performance.md`. `met` is None where there is no target."""

    work: str
    figures: str
    result: str
    target: str = "none"
    met: bool | None = None


class Size(NamedTuple):
    """Whether to work at full size, or at one that only checks the answers."""

    tiny: bool

    def pick(self, full: T, tiny: T) -> T:
        return tiny if self.tiny else full

    @property
    def repeats(self) -> int:
        return self.pick(5, 1)


def check(holds: bool, otherwise: str) -> None:
    """End the benchmark if an answer is wrong."""
    if not holds:
        raise SystemExit(f"wrong answer: {otherwise}")


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def timed_process(argv: Sequence[str], env: Mapping[str, str] | None = None) -> float:
    return timed(lambda: subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, env=env))


def medians(repeats: int, *measures: Measure) -> list[float]:
    """Return each measure's median. They take turns, so that the machine's drift touches all alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [statistics.median(samples) for samples in zip(*rounds, strict=True)]


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{0 if seconds >= 0.02 else 2}f} ms"
