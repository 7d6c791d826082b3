"""Nodes that leave a mark each time that they really run, and quick ways to begin a run from another."""

import psutil

from foxflow.client.blocking import RpcClient
from tests.workbench import command, eventually, is_alive, script_agent

UNLESS_BROKEN = 'test ! -e "$HOME/broken/$(echo "$FOXFLOW_NODE_ID" | tr / :)" && cat'


def counted(then=UNLESS_BROKEN, **keys):
    """An `exec` node. By default it passes its data on, a number as text."""
    return command(f'echo "$FOXFLOW_NODE_ID" >> "$HOME/ran"; {then}', **keys)


def jq(program, **keys):
    return {"kind": "transform", "transform": "jq_filter", "filter": program, **keys}


def ran(fox):
    """The addresses that have run since this was last asked, sorted."""
    marks = fox.home / "ran"
    addresses = marks.read_text().split() if marks.exists() else []
    marks.unlink(missing_ok=True)
    return sorted(addresses)


def broken(fox, *addresses):
    """From now on these fail, and no others."""
    folder = fox.home / "broken"
    folder.mkdir(exist_ok=True)
    for mark in folder.iterdir():
        mark.unlink()
    for address in addresses:
        (folder / address.replace("/", ":")).touch()


def call(fox, method, **params):
    """A method of the daemon that the workbench has already started, without the cost of a command."""
    return RpcClient(fox.workspace).call(method, **params)


def play(source, **keys):
    """A script agent that is counted too."""
    return script_agent(f"os.system('echo $FOXFLOW_NODE_ID >> $HOME/ran')\n{source}", **keys)


def in_worktree(worktree=True, **nodes):
    """A `flow` node with a worktree, whose nodes follow one another."""
    labels = list(nodes)
    chain = {label: {"needs": labels[:place][-1:], **nodes[label]} for place, label in enumerate(labels)}
    return {"kind": "flow", "worktree": worktree, "nodes": chain}


def reasons(fox, *flags):
    """What a dry run of a fork says of each node that would run."""
    nodes = fox.ok("flow", "fork", "f", "--dry-run", *flags)["nodes"]
    return {node["node"]: node["reason"] for node in nodes if node["action"] == "run"}


def fork(fox, *flags, run="f"):
    return fox.ok("flow", "fork", run, *flags, "--wait")


def sources(fox, run="f"):
    """How each node that did not work came by its result."""
    return {label: node["source"]["by"] for label, node in fox.nodes(run).items() if "source" in node}


def completions(fox, run="f"):
    """The `meta` of each instance's `node.completed`."""
    return {entry["node"]: entry["envelope"]["meta"] for entry in fox.logs(run, "node.completed")}


def kill_daemon(fox):
    daemon = psutil.Process(fox.ok("daemon", "status")["pid"])
    daemon.kill()
    eventually(lambda: not is_alive(daemon.pid))
