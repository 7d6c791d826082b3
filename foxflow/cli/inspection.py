"""The commands that only read runs. Where there is no workspace, they create none."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from foxflow.cli import render
from foxflow.cli.command import PRINTED, CommandClient, Printed, command, print_json
from foxflow.model.values import Json
from foxflow.protocol import methods

if TYPE_CHECKING:
    from foxflow.protocol.inspection import FlowStatus, NodeChanges, RunCost, RunDiff, RunList, RunLog


@command("status", "foxflow flow status review", view=lambda: render.inspection.status)
@click.argument("run")
def status(client: CommandClient, run: str) -> FlowStatus:
    """Show the state of a run and of each of its nodes."""
    return client.call(methods.FLOW_STATUS, run=run)


@command("result", "foxflow flow result review --node reviewer")
@click.argument("run")
@click.option("--node", metavar="NODE", help="That node's result, in place of the run's output.")
def result(client: CommandClient, run: str, node: str | None) -> Json:
    """Show a run's output."""
    return client.call(methods.FLOW_RESULT, run=run, node=node)


@command("runs", "foxflow flow runs review --limit 5", view=lambda: render.inspection.run_list)
@click.argument("flow", required=False)
@click.option("--limit", type=int, metavar="N", help="Only the latest N.")
def runs(client: CommandClient, flow: str | None, limit: int | None) -> RunList:
    """List runs, newest first."""
    if not (flow or client.workspace.exists):
        return {"runs": []}
    return client.call(methods.FLOW_RUNS, flow=flow, limit=limit)


@command("diff", "foxflow flow diff 01JGX3T5V9Q2M8K4R7W1ZC6HBN review", view=lambda: render.inspection.diff)
@click.argument("a", metavar="RUN")
@click.argument("b", metavar="RUN")
def diff(client: CommandClient, a: str, b: str) -> RunDiff:
    """Compare two runs node by node, and say where they first part."""
    return client.call(methods.FLOW_DIFF, a=a, b=b)


@command("changes", "foxflow flow changes review --node fix --stat", view=lambda: render.changes.node_changes)
@click.argument("run")
@click.option("--node", metavar="NODE", required=True, help="A node, an item or a round.")
@click.option("--stat", is_flag=True, help="Only the files, with their counts of lines.")
def changes(client: CommandClient, run: str, node: str, stat: bool) -> NodeChanges:
    """Show the diff of the code that a node has changed, or that a gate approves."""
    return client.call(methods.FLOW_CHANGES, run=run, node=node, stat=stat)


@command("cost", "foxflow flow cost review", view=lambda: render.inspection.cost)
@click.argument("run")
def cost(client: CommandClient, run: str) -> RunCost:
    """Show what a run has spent, by node and by model, and what reuse saved."""
    return client.call(methods.FLOW_COST, run=run)


@command("logs", "foxflow flow logs review --follow", view=lambda: render.logs.entries)
@click.argument("run")
@click.option("--node", metavar="NODE", help="Only that node's entries.")
@click.option("--since", type=int, default=0, metavar="SEQ", help="Only the entries after this one.")
@click.option("--follow", "-f", is_flag=True, help="One entry a line, from the start until the run ends.")
def logs(client: CommandClient, run: str, node: str | None, since: int, follow: bool) -> RunLog | Printed:
    """Show what has happened in a run."""
    if not follow:
        return client.logs(run, node, since)
    show = render.logs.entry if client.printer.for_person else print_json
    failed = False
    for entry in client.follow_logs(run, node, since):
        show(entry)
        failed = entry["status"] == "error"
    if failed:
        sys.exit(1)
    return PRINTED
