"""A temporary workspace with a real daemon, and the ways in which things are timed."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from foxflow.client.blocking import RpcClient, connect
from foxflow.client.startup import wait_for_exit
from foxflow.model.workspace import Workspace
from foxflow.protocol import SOCKET

FOXFLOW = str(Path(sys.executable).with_name("foxflow"))
ENV = {"PATH": os.defpath}


class Row(NamedTuple):
    work: str
    figures: str
    result: str
    target: str = "none"
    met: bool | None = None


class Rig(RpcClient):
    def __init__(self, directory, env):
        super().__init__(Workspace(directory))
        self.env = env
        self.workspace.create()

    def store(self, name, nodes, **keys):
        Path(self.workspace.root, f"{name}.json").write_text(json.dumps({"nodes": nodes, **keys}))
        self.call("flow.apply", file=f"{name}.json", env=self.env)

    def start(self, name, inputs=None):
        return self.call("flow.start", flow=name, input=inputs, env=self.env)["run_id"]

    def run(self, name, inputs, expected):
        """The seconds from `flow.start` to the end of `flow.wait`, for a run that gave the right answer."""
        began = time.perf_counter()
        output = self.call("flow.wait", run=self.start(name, inputs))["output"]
        seconds = time.perf_counter() - began
        check(output == expected, f"{name} gave {str(output)[:200]}")
        return seconds

    def command(self, *arguments):
        return timed_process([FOXFLOW, *arguments, "--workspace", self.workspace.root])

    def processes(self):
        """The daemon, its keeper and its evaluators."""
        daemon = psutil.Process(self.call("daemon.status")["pid"])
        return [daemon, *daemon.children()]

    def stop(self):
        if last := self.call_if_running("daemon.stop"):
            wait_for_exit(last["pid"])

    @contextmanager
    def line(self):
        """A function that makes a call on a connection that is already open."""
        with connect(self.workspace, SOCKET) as connection, connection.makefile("rb") as replies:

            def call(method, **params):
                connection.sendall(
                    json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
                )
                return json.loads(replies.readline())["result"]

            yield call


@contextmanager
def rig(env=ENV):
    with tempfile.TemporaryDirectory() as directory:
        made = Rig(directory, env)
        try:
            yield made
        finally:
            for run in made.call("flow.runs", limit=10)["runs"]:
                if run["ended_at"] is None:
                    made.call("flow.stop", run=run["run_id"])
            made.stop()


def check(holds, otherwise):
    if not holds:
        raise SystemExit(f"wrong answer: {otherwise}")


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def timed_process(argv, env=None):
    return timed(lambda: subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, env=env))


def medians(repeats, *measures):
    """Each measure's median. They take turns, so that a drift of the machine's touches all alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [statistics.median(samples) for samples in zip(*rounds, strict=True)]


def ms(seconds):
    return f"{seconds * 1000:,.{0 if seconds >= 0.02 else 2}f} ms"


def jq(program, *needs, **keys):
    return {"kind": "transform", "transform": "jq_filter", "filter": program, "needs": list(needs), **keys}


def chain(length, node):
    """`node(*needs)` for each link."""
    return {f"n{index}": node(*([f"n{index - 1}"] if index else [])) for index in range(length)}
