"""What one command, or one push, costs."""

import itertools
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial

from bench.measuring import Row, Size, check, medians, ms, timed, timed_process
from bench.workspace import ENV, BenchWorkspace, jq, temporary_workspace

EXTERNAL = {"kind": "agent", "agent": "external"}
PRINT_TIME = (
    [sys.executable, "-c", "import time; print(time.time_ns())"] if sys.platform == "darwin" else ["/bin/date", "+%s%N"]
)
LIBRARIES = "aiosqlite, jinja2, jq, jsonschema, pexpect, psutil, pydantic.main, ulid, uvloop, yaml"


def commands(size: Size) -> Iterator[Row]:
    """Time whole commands, against a Python that only imports what they need."""
    repeats = size.pick(40, 1)
    with temporary_workspace() as fox:
        fox.store("f", {f"n{index}": EXTERNAL for index in range(repeats)})
        run, labels = fox.start("f"), (f"n{index}" for index in itertools.count())
        bare, status, output = medians(
            repeats,
            partial(timed_process, [sys.executable, "-c", "import click, json, socket"]),
            partial(fox.command, "flow", "status", run),
            lambda: fox.command("flow", "output", run, "--node", next(labels), "--data", "1"),
        )
        check(fox.call("flow.wait", run=run)["run_state"] == "completed", "the pushes did not complete the run")
    for name, seconds in (("status", status), ("output", output)):
        figures = f"{ms(seconds)}; Python with click, json and socket {ms(bare)}"
        yield Row(f"flow {name}, whole process", figures, f"{seconds / bare:.2f}x", "1.3x", seconds <= 1.3 * bare)


def push_to_start(size: Size) -> Iterator[Row]:
    """Time a push until the next node's process reads the clock, against a bare spawn."""

    def bare():
        began = time.time_ns()
        return (int(subprocess.run(PRINT_TIME, check=True, stdout=subprocess.PIPE, env=ENV).stdout) - began) / 1e9

    with temporary_workspace() as fox:
        fox.store("f", {"agent": EXTERNAL, "next": {"kind": "exec", "run": PRINT_TIME, "needs": "agent"}})

        def pushed():
            run = fox.start("f")
            with fox.connection() as call:
                while (status := call("flow.status", run=run))["nodes"][0]["state"] != "waiting":
                    call("flow.status", run=run, after=status["seq"])
                began = time.time_ns()
                call("flow.output", run=run, node="agent", data=1)
                return (int(call("flow.wait", run=run)["output"]) - began) / 1e9

        spawn, ours = medians(size.pick(100, 2), bare, pushed)
    figures = f"{ms(ours)}; a bare spawn {ms(spawn)}"
    yield Row("from a push to the next process", figures, f"{ours / spawn:.1f}x", "5x", ours <= 5 * spawn)


def first_command(size: Size) -> Iterator[Row]:
    """Time a command that has to start the daemon."""
    with temporary_workspace() as fox:
        fox.store("f", {"a": jq(".")})
        imports, ours = medians(
            size.repeats,
            partial(timed_process, [sys.executable, "-c", f"import {LIBRARIES}"]),
            partial(_cold_start, fox),
        )
    figures = f"{ms(ours)}; importing the libraries {ms(imports)}"
    yield Row("first command, no daemon", figures, f"{ours / imports:.2f}x", "2x", ours <= 2 * imports)


def old_runs(size: Size) -> Iterator[Row]:
    """Compare a workspace that has many old runs with one that has a single run."""
    count = size.pick(10_000, 5)
    with temporary_workspace() as fresh, temporary_workspace() as aged:
        for fox, runs in ((fresh, 1), (aged, count)):
            fox.store("f", {"a": jq(". + 1")})
            for number in range(runs):
                fox.run("f", number, number + 1)
        measures = {
            "flow.list": (lambda fox: timed(partial(fox.call, "flow.list")), size.pick(200, 1)),
            "flow.status": (lambda fox: timed(partial(fox.call, "flow.status", run="f")), size.pick(200, 1)),
            "start-up": (_cold_start, size.repeats),
        }
        for name, (measure, repeats) in measures.items():
            few, many = medians(repeats, partial(measure, fresh), partial(measure, aged))
            figures = f"{ms(many)}; with one run {ms(few)}"
            yield Row(f"{name} with {count:,} old runs", figures, f"{many / few:.2f}x", "1.2x", many <= 1.2 * few)


def _cold_start(fox: BenchWorkspace) -> float:
    fox.stop()
    return fox.command("flow", "list")
