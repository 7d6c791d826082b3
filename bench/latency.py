"""What one command, or one push, costs."""

import itertools
import subprocess
import sys
import time
from functools import partial

from bench.rig import ENV, Row, check, jq, medians, ms, rig, timed, timed_process

EXTERNAL = {"kind": "agent", "agent": "external"}
STAMP = (
    [sys.executable, "-c", "import time; print(time.time_ns())"] if sys.platform == "darwin" else ["/bin/date", "+%s%N"]
)
LIBRARIES = "aiosqlite, jinja2, jq, jsonschema, pexpect, psutil, pydantic.main, ulid, uvloop, yaml"


def commands(size):
    repeats = size.pick(40, 1)
    with rig() as fox:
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


def push_to_start(size):
    """Both times run to the moment at which the new process reads the clock."""

    def bare():
        began = time.time_ns()
        return (int(subprocess.run(STAMP, check=True, stdout=subprocess.PIPE, env=ENV).stdout) - began) / 1e9

    with rig() as fox:
        fox.store("f", {"agent": EXTERNAL, "next": {"kind": "exec", "run": STAMP, "needs": "agent"}})

        def pushed():
            run = fox.start("f")
            with fox.line() as call:
                while (status := call("flow.status", run=run))["nodes"][0]["state"] != "waiting":
                    call("flow.status", run=run, after=status["seq"])
                began = time.time_ns()
                call("flow.output", run=run, node="agent", data=1)
                return (int(call("flow.wait", run=run)["output"]) - began) / 1e9

        spawn, ours = medians(size.pick(100, 2), bare, pushed)
    figures = f"{ms(ours)}; a bare spawn {ms(spawn)}"
    yield Row("from a push to the next process", figures, f"{ours / spawn:.1f}x", "5x", ours <= 5 * spawn)


def first_command(size):
    with rig() as fox:
        fox.store("f", {"a": jq(".")})
        imports, ours = medians(
            size.repeats, partial(timed_process, [sys.executable, "-c", f"import {LIBRARIES}"]), partial(_cold, fox)
        )
    figures = f"{ms(ours)}; importing the libraries {ms(imports)}"
    yield Row("first command, no daemon", figures, f"{ours / imports:.2f}x", "2x", ours <= 2 * imports)


def old_runs(size):
    count = size.pick(10_000, 5)
    with rig() as fresh, rig() as aged:
        for fox, runs in ((fresh, 1), (aged, count)):
            fox.store("f", {"a": jq(". + 1")})
            for number in range(runs):
                fox.run("f", number, number + 1)
        measures = {
            "flow.list": (lambda fox: timed(partial(fox.call, "flow.list")), size.pick(200, 1)),
            "flow.status": (lambda fox: timed(partial(fox.call, "flow.status", run="f")), size.pick(200, 1)),
            "start-up": (_cold, size.repeats),
        }
        for name, (measure, repeats) in measures.items():
            few, many = medians(repeats, partial(measure, fresh), partial(measure, aged))
            figures = f"{ms(many)}; with one run {ms(few)}"
            yield Row(f"{name} with {count:,} old runs", figures, f"{many / few:.2f}x", "1.2x", many <= 1.2 * few)


def _cold(fox):
    fox.stop()
    return fox.command("flow", "list")
