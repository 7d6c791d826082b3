"""The commands that begin a new run from an old one."""

import os
from typing import Any

import click

from foxflow.cli.command import Session, command
from foxflow.cli.options import JSON_HELP, read_assignments, read_budget, read_json
from foxflow.cli.running import budget_option, start_options, start_params
from foxflow.model.values import Json

_WAIT = click.option("--wait", is_flag=True, help="Answer as `flow wait` does, when the run ends.")


@command("retry", "foxflow flow retry review --wait", view="runs.started")
@click.argument("run")
@budget_option
@click.option("--concurrent", is_flag=True, help="Start it even if the flow has a run open.")
@_WAIT
def retry(session: Session, budget: tuple[str, ...], wait: bool, **options: Any) -> Json:
    """Start a new run that keeps every completed result, and does the rest again."""
    started = session.call("flow.retry", budget=read_budget(budget), env=dict(os.environ), **options)
    return session.wait(started["run_id"]) if wait else started


@command(
    "fork",
    "foxflow flow fork review --from report --wait",
    """foxflow flow fork review --set 'triage={"risk": "high"}' --dry-run""",
    view="reuse.forked",
)
@click.argument("run")
@click.option("--from", "again", multiple=True, metavar="NODE", help="Run this node again. May be repeated.")
@click.option("--set", "results", multiple=True, metavar="NODE=JSON", help=f"Give a node this result: {JSON_HELP}")
@click.option("--dry-run", is_flag=True, help="List what would run and what would be reused, and why.")
@start_options
@_WAIT
def fork(session: Session, again: tuple[str, ...], results: tuple[str, ...], wait: bool, **options: Any) -> Json:
    """Start a new run on the flow's current definition, reusing all that a change cannot have touched."""
    typed = read_assignments(results, "--set takes NODE=JSON")
    given = {node: read_json(f"--set {node}", text, session.workspace) for node, text in typed.items()}
    started = session.call("flow.fork", **{"from": again, "set": given}, **start_params(session, **options))
    return session.wait(started["run_id"]) if wait and "run_id" in started else started
