"""How time and memory grow, and what is left of them at rest."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import psutil

from bench.measuring import Row, Size, check, medians, ms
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


def ended_runs(size: Size) -> Iterator[Row]:
    """Measure `flow.status` of ended runs, on a new daemon: one with many items, and one with large results."""
    count, results = size.pick(20_000, 5), size.pick(50, 2)
    large = {"kind": "exec", "run": "head -c 750000 /dev/urandom | base64 -w 0", "for_each": "data"}
    with temporary_workspace() as fox:
        for name, length in (("few", 1), ("many", count)):
            fox.store(name, {"each": jq(". + 1", for_each="data")})
            fox.run(name, list(range(length)), list(range(1, length + 1)))
        fox.store("large", {"each": large}, output="done")
        fox.run("large", list(range(results)), "done")
        fox.stop()
        many, few = medians(
            size.pick(15, 1), *(partial(fox.command, "flow", "status", name) for name in ("many", "few"))
        )
        yield Row(
            f"flow status of {count:,} ended items",
            f"{ms(many)}; of one {ms(few)}",
            f"{many / few:.2f}x",
            "1.3x",
            many / few <= 1.3,
        )
        daemon, memory = fox.processes()[0], []
        for _ in range(20):
            check(fox.call("flow.status", run="large")["nodes"][0]["items"]["completed"] == results, "the status")
            memory.append(daemon.memory_info().rss / MB)
    yield _flat(f"20 flow.status of {results} results of 1 MB", memory[0], memory[-1])


def long_output(size: Size) -> Iterator[Row]:
    """Measure the daemon's memory early and late, while 16 processes print lines of 8 KB."""
    seconds = size.pick(120, 0.3)
    printer = {"kind": "exec", "run": "while sleep 0.2; do head -c 6000 /dev/urandom | base64 -w 0; echo; done"}
    with temporary_workspace() as fox:
        fox.store("f", {"each": printer | {"for_each": "data"}}, max_parallel=16)
        run, daemon, memory = fox.start("f", list(range(16))), fox.processes()[0], []
        for share in (0.25, 0.75):
            time.sleep(seconds * share)
            memory.append(daemon.memory_info().rss / MB)
        check(fox.call("flow.status", run=run)["run_state"] == "running", "the processes have ended")
    yield _flat(f"16 processes print for {seconds} s", *memory)


def _flat(work: str, early: float, late: float) -> Row:
    figures = f"the daemon holds {early:.0f} MB early, and {late:.0f} MB at the end"
    return Row(work, figures, f"{late / early:.2f}x", "1.1x", late / early <= 1.1)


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
