"""The commands that only read. Where there is no workspace, they create none."""

import sys
from collections import deque
from functools import partial

import click

from foxflow.cli.command import PRINTED, Session, command, print_json
from foxflow.model.values import Json


@command("list", "foxflow flow list", view="flows.listing")
def list_flows(session: Session) -> Json:
    """List the workspace's flows."""
    return session.call("flow.list") if session.workspace.exists else {"flows": []}


@command("show", "foxflow flow show review", view="flows.definition")
@click.argument("flow")
def show(session: Session, flow: str) -> Json:
    """Show a flow's nodes and edges."""
    return session.call("flow.show", flow=flow)


@command("status", "foxflow flow status review", view="runs.status")
@click.argument("run")
def status(session: Session, run: str) -> Json:
    """Show the state of a run and of each of its nodes."""
    return session.call("flow.status", run=run)


@command("wait", "foxflow flow wait review --timeout 10m", view="runs.ended")
@click.argument("run")
@click.option("--timeout", metavar="DURATION", help="Give up waiting after this long. The run goes on.")
def wait(session: Session, **options: Json) -> Json:
    """Wait for a run to end. Fails unless it completed."""
    return session.wait(**options)


@command("result", "foxflow flow result review --node reviewer", view="general.value")
@click.argument("run")
@click.option("--node", metavar="NODE", help="That node's result, in place of the run's output.")
def result(session: Session, **options: Json) -> Json:
    """Show a run's output."""
    return session.call("flow.result", **options)


@command("runs", "foxflow flow runs review --limit 5", view="runs.listing")
@click.argument("flow", required=False)
@click.option("--limit", type=int, metavar="N", help="Only the latest N.")
def runs(session: Session, **options: Json) -> Json:
    """List runs, newest first."""
    return session.call("flow.runs", **options) if session.workspace.exists or options["flow"] else {"runs": []}


@command("diff", "foxflow flow diff 01JGX3T5V9Q2M8K4R7W1ZC6HBN review", view="diff.report")
@click.argument("a", metavar="RUN")
@click.argument("b", metavar="RUN")
def diff(session: Session, a: str, b: str) -> Json:
    """Compare two runs node by node, and say where they first part."""
    return session.call("flow.diff", a=a, b=b)


@command("cost", "foxflow flow cost review", view="cost.report")
@click.argument("run")
def cost(session: Session, run: str) -> Json:
    """Show what a run has spent, by node and by model, and what reuse saved."""
    return session.call("flow.cost", run=run)


@command("logs", "foxflow flow logs review --follow", view="logs.listing")
@click.argument("run")
@click.option("--node", metavar="NODE", help="Only that node's entries.")
@click.option("--since", type=int, default=0, metavar="SEQ", help="Only the entries after this one.")
@click.option("--follow", "-f", is_flag=True, help="One entry a line, from the start until the run ends.")
def logs(session: Session, follow: bool, **options: Json) -> Json:
    """Show what has happened in a run."""
    if not follow:
        return session.logs(**options)
    show = partial(session.reporter.show, "logs.entry") if session.reporter.for_person else print_json
    last = deque[Json](maxlen=1)

    def take(entry: Json) -> None:
        last.append(entry)
        show(entry)

    session.follow(take, **options)
    if last and last[0]["status"] == "error":
        sys.exit(1)
    return PRINTED
