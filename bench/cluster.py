"""What a remote attempt costs, with Temporal's development server and a worker on this same machine."""

import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import psutil

from bench.measuring import Row, Size, check, medians, ms, timed
from bench.workspace import ENV, FOXFLOW, BenchWorkspace, chain, temporary_workspace
from tests.cluster.server import ABSENCE, PROGRAM, Server

LINE, SECONDS_A_LINE = 1000, 2
PRINTER = f"""
import os, sys, time
while not os.path.exists(sys.argv[1]):
    print("x" * {LINE}, flush=True)
    time.sleep({SECONDS_A_LINE})
"""


def remote(size: Size) -> Iterator[Row]:
    if not PROGRAM:
        print(f"Not measured: {ABSENCE}.", file=sys.stderr)
        return
    agents = size.pick(100, 2)
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder) as server,
        temporary_workspace(ENV | server.env) as fox,
        _worker(fox, agents),
    ):
        yield _one_attempt(fox, size)
        yield _many_agents(fox, size, agents, psutil.Process(server.process.pid))


def _one_attempt(fox: BenchWorkspace, size: Size) -> Row:
    steps = size.pick(20, 2)
    nodes = chain(steps, lambda *needs: {"kind": "exec", "run": ["/bin/true"], "needs": list(needs)})
    fox.store("here", nodes)
    fox.store("there", nodes, defaults={"runs_on": "bench"})
    runs = [partial(fox.run, name, None, "") for name in ("there", "here")]
    runs[0]()
    there, here = (seconds / steps for seconds in medians(size.repeats, *runs))
    return Row("a remote /bin/true", f"{ms(there)}; a local one {ms(here)}", f"{ms(there - here)} more")


def _many_agents(fox: BenchWorkspace, size: Size, count: int, server: psutil.Process) -> Row:
    """Measure what the daemon and Temporal use while many remote agents print."""
    seconds, leave, daemon = size.pick(30, 1), fox.workspace.path("leave"), fox.processes()[0]
    cli_cmd = shlex.join([sys.executable, "-S", "-c", PRINTER, leave])
    agent = {"kind": "agent", "cli_cmd": cli_cmd, "output_mode": "session_summary", "for_each": "data"}
    fox.store("crowd", {"agent": agent | {"runs_on": "bench"}}, max_parallel=count, output="done")
    resident, run = daemon.memory_info().rss, fox.start("crowd", list(range(count)))
    with fox.connection() as call:
        status = partial(call, "flow.status", run=run)
        while status()["nodes"][0].get("items", {}).get("running") != count:
            time.sleep(0.5)
        time.sleep(SECONDS_A_LINE)
        before = [_cpu_seconds(daemon), _cpu_seconds(server)]
        time.sleep(seconds)
        ours, theirs = (
            (_cpu_seconds(each) - used) / seconds for each, used in zip((daemon, server), before, strict=True)
        )
        grown = (daemon.memory_info().rss - resident) / 1e6
        answering = statistics.median(timed(status) for _ in range(50))
    open(leave, "w").close()
    check(fox.call("flow.wait", run=run)["output"] == "done", "the remote agents did not complete")
    figures = f"the daemon takes {ours:.1%} of a core and {grown:.0f} MB more, Temporal {theirs:.0%} of a core"
    work = f"{count} remote agents, each printing {LINE / 1000:g} KB every {SECONDS_A_LINE} s"
    return Row(work, f"{figures}; flow.status {ms(answering)}", f"{ours / count:.2%} of a core each")


def _cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


@contextmanager
def _worker(fox: BenchWorkspace, slots: int) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as directory:
        argv = [FOXFLOW, "worker", "--queue", "bench", "--slots", str(slots), "--workspace", directory]
        with subprocess.Popen(argv, env=fox.env, stdout=subprocess.DEVNULL) as worker:
            try:
                yield
            finally:
                open(fox.workspace.path("leave"), "w").close()
                worker.terminate()
