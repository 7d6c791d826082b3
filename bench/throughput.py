"""The three rows that have peers."""

import json
import shutil
import struct
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.rig import ENV, Row, chain, jq, medians, ms, rig, timed_process

PEERS = {"LangGraph": "langgraph_peer.py", "DBOS": "dbos_peer.py"}
SHELL_ENV = ENV | {f"VARIABLE_{index}": "x" * 32 for index in range(39)}
"""About as large as a developer's. A run's environment travels to the keeper with each start."""


def jq_chain(size):
    steps = size.pick(1000, 10)
    nodes = chain(steps, partial(jq, ". + 1"))
    yield _compare(f"chain of {steps:,} steps", size, nodes, steps, ("chain", steps))


def fan(size):
    width = size.pick(1000, 10)
    middle = {f"n{index}": jq(". + 1", "split") for index in range(width)}
    nodes = {"split": jq(". + 1"), **middle, "join": jq("add", *middle)}
    yield _compare(f"1 → {width:,} → 1", size, nodes, 2 * width, ("fan", width))


def process_chain(size):
    steps = size.pick(100, 3)
    nodes = chain(steps, lambda *needs: {"kind": "exec", "run": ["/bin/true"], "needs": list(needs)})
    rounds = size.pick(31, 1)
    yield _spawning(f"chain of {steps} /bin/true", nodes, ENV, rounds)
    yield _spawning(f"the same with {len(SHELL_ENV)} variables", nodes, SHELL_ENV, rounds)


def _spawning(work, nodes, env, rounds):
    with _warm(nodes, None, "", env) as (run, commits):
        ours, make, *theirs = medians(rounds, run, partial(_make, len(nodes), env), *_peers("exec", len(nodes), env))
    row = _row(work, ours, commits, theirs, times=1.5)
    return row._replace(figures=f"{row.figures}, make {ms(make)}")


def _compare(work, size, nodes, expected, workload):
    with _warm(nodes, 0, expected) as (run, commits):
        ours, *theirs = medians(size.repeats, run, *_peers(*workload))
    return _row(work, ours, commits, theirs, times=5)


@contextmanager
def _warm(nodes, inputs, expected, env=ENV):
    """A function that times a run of the flow, and how many commits a step takes."""
    with rig(env) as fox:
        fox.store("f", nodes)
        run = partial(fox.run, "f", inputs, expected)
        run()
        before = _commits(fox)
        run()
        yield run, (_commits(fox) - before) / len(nodes)


def _row(work, ours, commits, theirs, times):
    peers = ", ".join(f"{name} {ms(seconds)}" for name, seconds in zip(PEERS, theirs, strict=True))
    figures = f"foxflow {ms(ours)} ({commits:.3f} commits a step); {peers}"
    ratio = min(theirs) / ours
    return Row(work, figures, f"{ratio:.2f}x the fastest peer", f"{times}x", ratio >= times)


def _commits(fox):
    """SQLite counts its transactions in the header of the WAL's index. Another process may read that."""
    with open(fox.workspace.path("flow.db-shm"), "rb") as index:
        return struct.unpack("=8xI", index.read(12))[0]


def _peers(workload, count, env=ENV):
    return [partial(_peer, script, workload, count, env) for script in PEERS.values()]


def _peer(script, workload, count, env):
    argv = [sys.executable, str(Path(__file__).with_name("peers") / script), workload, str(count)]
    printed = subprocess.check_output(argv, env=env | {"TMPDIR": tempfile.gettempdir()})
    return json.loads(printed.splitlines()[-1])["wall_s"]


def _make(steps, env):
    with tempfile.NamedTemporaryFile("w") as makefile:
        makefile.writelines(f"n{index}: n{index - 1}\n\t@/bin/true\n" for index in range(steps, 0, -1))
        print("n0:", file=makefile, flush=True)
        return timed_process([shutil.which("make"), "--silent", "--file", makefile.name], env)
