"""How time and memory grow, and what is left of them at rest."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import psutil

from bench.measuring import Row, Size, medians, ms
from bench.workspace import BenchWorkspace, chain, jq, temporary_workspace

MB = 1e6


def items(size: Size) -> Iterator[Row]:
    def measure(fox, count):
        fox.store("f", {"each": jq(". + 1", for_each="data")})
        return fox.run("f", list(range(count)), list(range(1, count + 1)))

    yield _growth("items", size, measure)


def nodes(size: Size) -> Iterator[Row]:
    def measure(fox, count):
        fox.store("f", chain(count, partial(jq, ". + 1")))
        return fox.run("f", 0, count)

    yield _growth("nodes", size, measure)


def idle(size: Size) -> Iterator[Row]:
    """Measure memory and wake-ups while nothing runs."""
    rest = size.pick(10, 0.1)
    with temporary_workspace() as fox:
        fox.store("f", {"a": jq(". + 1"), "b": {"kind": "exec", "run": ["/bin/cat"], "needs": "a"}})
        fox.run("f", 1, "2")
        processes = fox.processes()
        time.sleep(size.pick(1, 0))
        before = _context_switches(processes)
        time.sleep(rest)
        wakes, memory = _context_switches(processes) - before, [process.memory_info().rss / MB for process in processes]
    figures = f"{' + '.join(f'{each:.0f}' for each in memory)} MB resident; {wakes} wake-ups in {rest} s"
    yield Row(
        "idle: daemon, keeper, evaluator",
        figures,
        f"{sum(memory):.0f} MB",
        "100 MB, none",
        sum(memory) <= 100 and not wakes,
    )


def _growth(what: str, size: Size, measure: Callable[[BenchWorkspace, int], float]) -> Row:
    """Compare a new daemon's first run at two sizes, one ten times the other."""

    def first_run(count):
        with temporary_workspace() as fox:
            seconds = measure(fox, count)
            peaks.append(
                sum(_status_field(f"/proc/{process.pid}/status", "VmHWM") for process in fox.processes()) * 1024 / MB
            )
        return seconds

    few, peaks = size.pick(10_000, 5), []
    seconds = medians(size.repeats, partial(first_run, few), partial(first_run, 10 * few))
    ratio, peak = seconds[1] / seconds[0], max(peaks)
    figures = f"{ms(seconds[1])} against {ms(seconds[0])}"
    return Row(
        f"{10 * few:,} {what} against {few:,}",
        figures,
        f"{ratio:.1f}x, {peak:.0f} MB",
        "12x, 600 MB",
        ratio <= 12 and peak <= 600,
    )


def _context_switches(processes: list[psutil.Process]) -> int:
    threads = (path for process in processes for path in Path(f"/proc/{process.pid}/task").glob("*/status"))
    return sum(_status_field(path, "voluntary_ctxt_switches") for path in threads)


def _status_field(path: str | Path, field: str) -> int:
    return next(int(line.split()[1]) for line in Path(path).read_text().splitlines() if line.startswith(f"{field}:"))
