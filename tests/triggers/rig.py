"""Triggers in a workbench. Requests go over the socket from this process, which is quicker than a command each."""

import sqlite3
from contextlib import closing

import httpx2

from foxflow.client.blocking import RpcClient
from foxflow.protocol import SOCKET
from foxflow.sockets.connecting import connect
from tests.workbench import PATIENCE, eventually

TOKEN = "a-made-up-token"
ECHO = {"echo": {"kind": "transform", "transform": "passthrough"}}


class Rig:
    def __init__(self, fox):
        self.fox = fox
        self.workspace = fox.workspace
        fox.env["HOOK_SECRET"] = TOKEN

    def is_up(self):
        if connection := connect(self.workspace, SOCKET):
            connection.close()
        return connection is not None

    def call(self, method, **params):
        """Call an RPC method. It never starts a daemon, which would get this process's environment."""
        eventually(self.is_up)
        client = RpcClient(self.workspace)
        client._connection = lambda: eventually(lambda: connect(self.workspace, SOCKET))
        return client.call(method, **params)

    def apply(self, *triggers, nodes=ECHO, name="f", **keys):
        file = self.fox.flow_file({"triggers": list(triggers), "nodes": nodes, **keys}, f"{name}.yaml")
        return (self.call("flow.apply", file=file) if self.is_up() else self.fox.ok("flow", "apply", file))["triggers"]

    def configure_webhooks(self, **settings):
        lines = (f"{key} = {value!r}\n" for key, value in ({"port": 0} | settings).items())
        self.fox.write("foxflow.toml", "[webhooks]\n" + "".join(lines))

    def daemon_log(self):
        return (self.fox.root / ".foxflow/daemon.log").read_text()

    def query(self, statement):
        with closing(sqlite3.connect(self.workspace.path("flow.db"))) as database:
            return database.execute(statement).fetchall()

    def triggers(self, flow="f"):
        return self.call("trigger.list", flow=flow)["triggers"]

    def runs(self, flow="f"):
        """Return the flow's runs, oldest first."""
        return self.call("flow.runs", flow=flow)["runs"][::-1]

    def outputs(self, count, flow="f"):
        """Wait for this many runs, and give the output of every run that there is."""
        eventually(lambda: len(self.runs(flow)) >= count)
        return [self.call("flow.wait", run=run["run_id"])["output"] for run in self.runs(flow)]


def hook(name="in", **keys):
    return {"webhook": name, "token_env": "HOOK_SECRET", **keys}


def post(url, headers=None, token=TOKEN, **body):
    headers = {"Authorization": f"Bearer {token}", **(headers or {})}
    return httpx2.post(url, headers=headers, timeout=PATIENCE, trust_env=False, verify=False, **body)
