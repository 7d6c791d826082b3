"""A temporary workspace with a real daemon, and the flows to run in it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import psutil

from bench.measuring import check, timed_process
from foxflow.client.blocking import RpcClient
from foxflow.client.startup import wait_for_exit
from foxflow.model.values import Json, Object
from foxflow.model.workspace import Workspace
from foxflow.protocol import SOCKET
from foxflow.sockets.connecting import connect

FOXFLOW = str(Path(sys.executable).with_name("foxflow"))
ENV = {"PATH": os.defpath}


class BenchWorkspace(RpcClient):
    """A client of a new workspace, whose runs get `env`."""

    def __init__(self, directory: str, env: Mapping[str, str]) -> None:
        super().__init__(Workspace(directory, os.path.join(directory, ".state")))
        self.env = env
        self.workspace.create()

    def store(self, name: str, nodes: Object, **keys: Json) -> None:
        Path(self.workspace.root, f"{name}.json").write_text(json.dumps({"nodes": nodes, **keys}))
        self.call("flow.apply", file=f"{name}.json", env=self.env)

    def start(self, name: str, inputs: Json = None) -> str:
        return self.call("flow.start", flow=name, input=inputs, env=self.env)["run_id"]

    def run(self, name: str, inputs: Json, expected: Json) -> float:
        """Run a flow, check its output, and return the seconds from `flow.start` to the end of `flow.wait`."""
        began = time.perf_counter()
        output = self.call("flow.wait", run=self.start(name, inputs))["output"]
        seconds = time.perf_counter() - began
        check(output == expected, f"{name} gave {str(output)[:200]}")
        return seconds

    def command(self, *arguments: str) -> float:
        """Run a `foxflow` command, and return the seconds that it took."""
        return timed_process([FOXFLOW, *arguments, "--workspace", self.workspace.root])

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self.workspace.root, env=ENV, text=True)

    def make_repository(self) -> None:
        """Make the workspace a repository, whose one commit has the files that are there."""
        Path(self.workspace.root, ".gitignore").write_text("/.state\n/*.json\n")
        self.git("init", "--quiet")
        for key, value in {"user.name": "bench", "user.email": "bench@example.invalid", "gc.auto": "0"}.items():
            self.git("config", key, value)
        self.git("add", ".")
        self.git("commit", "--quiet", "--message", "Begin")

    def processes(self) -> list[psutil.Process]:
        """Return the daemon, its keeper and its evaluators."""
        daemon = psutil.Process(self.call("daemon.status")["pid"])
        return [daemon, *daemon.children()]

    def stop(self) -> None:
        if last := self.call_if_running("daemon.stop"):
            wait_for_exit(last["pid"])

    @contextmanager
    def connection(self) -> Iterator[Callable[..., Json]]:
        """Open one connection, and yield a function that makes calls on it."""
        with connect(self.workspace, SOCKET) as connection, connection.makefile("rb") as replies:

            def call(method, **params):
                connection.sendall(
                    json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
                )
                return json.loads(replies.readline())["result"]

            yield call


@contextmanager
def temporary_workspace(env: Mapping[str, str] = ENV) -> Iterator[BenchWorkspace]:
    with tempfile.TemporaryDirectory() as directory:
        fox = BenchWorkspace(directory, env)
        try:
            yield fox
        finally:
            for run in fox.call("flow.runs", limit=10)["runs"]:
                if run["ended_at"] is None:
                    fox.call("flow.stop", run=run["run_id"])
            fox.stop()


def jq(program: str, *needs: str, **keys: Json) -> Object:
    """Return a `jq_filter` node."""
    return {"kind": "transform", "transform": "jq_filter", "filter": program, "needs": list(needs), **keys}


def chain(length: int, node: Callable[..., Object]) -> Object:
    """Return nodes that each need the one before. `node(*needs)` makes each."""
    return {f"n{index}": node(*([f"n{index - 1}"] if index else [])) for index in range(length)}
