"""The three rows that have peers."""

import json
import struct
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from bench.rig import Row, chain, jq, medians, ms, rig, timed_process

PEERS = {"LangGraph": "langgraph_peer.py", "DBOS": "dbos_peer.py"}


def jq_chain(size):
    steps = size.pick(1000, 10)
    nodes = chain(steps, partial(jq, ". + 1"))
    yield _compare(f"chain of {steps:,} steps", size, nodes, 0, steps, ("chain", steps), times=5)


def fan(size):
    width = size.pick(1000, 10)
    middle = {f"n{index}": jq(". + 1", "split") for index in range(width)}
    nodes = {"split": jq(". + 1"), **middle, "join": jq("add", *middle)}
    yield _compare(f"1 → {width:,} → 1", size, nodes, 0, 2 * width, ("fan", width), times=5)


def process_chain(size):
    steps = size.pick(100, 3)
    nodes = chain(steps, lambda *needs: {"kind": "exec", "run": ["/bin/true"], "needs": list(needs)})
    row = _compare(f"chain of {steps} /bin/true", size, nodes, None, "", ("exec", steps), times=1.5)
    [make] = medians(size.repeats, partial(_make, steps))
    yield row._replace(figures=f"{row.figures}, make {ms(make)}")


def _compare(work, size, nodes, inputs, expected, workload, times):
    with rig() as fox:
        fox.store("f", nodes)
        run = partial(fox.run, "f", inputs, expected)
        run()
        before = _commits(fox)
        run()
        commits = (_commits(fox) - before) / len(nodes)
        ours, *theirs = medians(size.repeats, run, *(partial(_peer, script, *workload) for script in PEERS.values()))
    peers = ", ".join(f"{name} {ms(seconds)}" for name, seconds in zip(PEERS, theirs, strict=True))
    ratio = min(theirs) / ours
    figures = f"foxflow {ms(ours)} ({commits:.3f} commits a step); {peers}"
    return Row(work, figures, f"{ratio:.1f}x the fastest peer", f"{times}x", ratio >= times)


def _commits(fox):
    """SQLite counts its transactions in the header of the WAL's index. Another process may read that."""
    with open(fox.workspace.path("flow.db-shm"), "rb") as index:
        return struct.unpack("=8xI", index.read(12))[0]


def _peer(script, workload, count):
    argv = [sys.executable, str(Path(__file__).with_name("peers") / script), workload, str(count)]
    return json.loads(subprocess.run(argv, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])["wall_s"]


def _make(steps):
    with tempfile.NamedTemporaryFile("w") as makefile:
        makefile.writelines(f"n{index}: n{index - 1}\n\t@/bin/true\n" for index in range(steps, 0, -1))
        print("n0:", file=makefile, flush=True)
        return timed_process(["make", "--silent", "--file", makefile.name])
