"""Steps per second, beside LangGraph and DBOS."""

import json
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.measuring import Measure, Row, Size, medians, ms, timed_process
from bench.workspace import ENV, BenchWorkspace, chain, jq, temporary_workspace
from foxflow.model.values import Json, Object

PEERS = {"LangGraph": "langgraph_peer.py", "DBOS": "dbos_peer.py"}
SHELL_ENV = ENV | {f"VARIABLE_{index}": "x" * 32 for index in range(39)}
"""About as large as a developer's. A run's environment travels to the keeper with each start."""


def jq_chain(size: Size) -> Iterator[Row]:
    steps = size.pick(1000, 10)
    nodes = chain(steps, partial(jq, ". + 1"))
    yield _compare_transforms(f"chain of {steps:,} steps", size, nodes, steps, ("chain", steps))


def fan(size: Size) -> Iterator[Row]:
    width = size.pick(1000, 10)
    middle = {f"n{index}": jq(". + 1", "split") for index in range(width)}
    nodes = {"split": jq(". + 1"), **middle, "join": jq("add", *middle)}
    yield _compare_transforms(f"1 → {width:,} → 1", size, nodes, 2 * width, ("fan", width))


def process_chain(size: Size) -> Iterator[Row]:
    steps = size.pick(100, 3)
    nodes = chain(steps, lambda *needs: {"kind": "exec", "run": ["/bin/true"], "needs": list(needs)})
    rounds = size.pick(31, 1)
    yield _compare_processes(f"chain of {steps} /bin/true", nodes, ENV, rounds)
    yield _compare_processes(f"the same with {len(SHELL_ENV)} variables", nodes, SHELL_ENV, rounds)


def _compare_processes(work: str, nodes: Object, env: Mapping[str, str], rounds: int) -> Row:
    with _warmed_up(nodes, None, "", env) as (run, commits):
        ours, make, *theirs = medians(rounds, run, partial(_make, len(nodes), env), *_peers("exec", len(nodes), env))
    row = _row(work, ours, commits, theirs, times=1.5)
    return row._replace(figures=f"{row.figures}, make {ms(make)}")


def _compare_transforms(work: str, size: Size, nodes: Object, expected: Json, workload: tuple[str, int]) -> Row:
    with _warmed_up(nodes, 0, expected) as (run, commits):
        ours, *theirs = medians(size.repeats, run, *_peers(*workload))
    return _row(work, ours, commits, theirs, times=5)


@contextmanager
def _warmed_up(
    nodes: Object, inputs: Json, expected: Json, env: Mapping[str, str] = ENV
) -> Iterator[tuple[Measure, float]]:
    """Run a flow twice, then yield a function that times another run, and how many commits a step takes."""
    with temporary_workspace(env) as fox:
        fox.store("f", nodes)
        run = partial(fox.run, "f", inputs, expected)
        run()
        before = _commits(fox)
        run()
        yield run, (_commits(fox) - before) / len(nodes)


def _row(work: str, ours: float, commits: float, theirs: list[float], times: float) -> Row:
    peers = ", ".join(f"{name} {ms(seconds)}" for name, seconds in zip(PEERS, theirs, strict=True))
    figures = f"foxflow {ms(ours)} ({commits:.3f} commits a step); {peers}"
    ratio = min(theirs) / ours
    return Row(work, figures, f"{ratio:.2f}x the fastest peer", f"{times}x", ratio >= times)


def _commits(fox: BenchWorkspace) -> int:
    """Return SQLite's count of transactions, from the header of the WAL's index."""
    with open(fox.workspace.path("flow.db-shm"), "rb") as index:
        return struct.unpack("=8xI", index.read(12))[0]


def _peers(workload: str, count: int, env: Mapping[str, str] = ENV) -> list[Measure]:
    return [partial(_peer, script, workload, count, env) for script in PEERS.values()]


def _peer(script: str, workload: str, count: int, env: Mapping[str, str]) -> float:
    argv = [sys.executable, str(Path(__file__).with_name("peers") / script), workload, str(count)]
    printed = subprocess.check_output(argv, env=env | {"TMPDIR": tempfile.gettempdir()})
    return json.loads(printed.splitlines()[-1])["wall_s"]


def _make(steps: int, env: Mapping[str, str]) -> float:
    """Time the same chain of processes under `make`."""
    with tempfile.NamedTemporaryFile("w") as makefile:
        makefile.writelines(f"n{index}: n{index - 1}\n\t@/bin/true\n" for index in range(steps, 0, -1))
        print("n0:", file=makefile, flush=True)
        return timed_process([shutil.which("make"), "--silent", "--file", makefile.name], env)
