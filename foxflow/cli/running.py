"""The commands that move a run along."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from foxflow.cli.command import Session, command
from foxflow.cli.options import JSON_HELP, read_assignments, read_budget, read_json, read_mocks
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object

budget_option = click.option(
    "--budget", multiple=True, metavar="LIMIT", help="usd=5, tokens=200000, or both. A bare number is dollars."
)


def start_options(function: Callable[..., Json]) -> Callable[..., Json]:
    options = [
        click.option("--input", "given", metavar="JSON", help=f"The run's inputs: {JSON_HELP}"),
        click.option("-i", "assign", multiple=True, metavar="KEY=VALUE", help="One input. May be repeated."),
        click.option("--agent", metavar="NAME", help="The agent for nodes that name none."),
        click.option("--concurrent", is_flag=True, help="Start a new run even if the flow has one open."),
        budget_option,
        click.option(
            "--mocks", metavar="FILE|RUN", help="Results to use in place of nodes, or a run's agents to replay."
        ),
        click.option("--no-cache", is_flag=True, help="Take nothing from the cache."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


no_daemon_option = click.option("--no-daemon", is_flag=True, help="Host the run in this process, and wait for it.")


def start_params(
    session: Session,
    given: str | None,
    assign: tuple[str, ...],
    budget: tuple[str, ...],
    mocks: str | None,
    **options: Any,
) -> Object:
    inputs = {} if given is None else {"input": read_json("--input", given, session.workspace)}
    read = {"assign": read_assignments(assign, "-i takes KEY=VALUE"), "budget": read_budget(budget)}
    return {
        **options,
        **inputs,
        **read,
        "mocks": mocks and read_mocks(mocks, session.workspace),
        "env": dict(os.environ),
    }


@contextmanager
def served(session: Session, *, no_daemon: bool) -> Iterator[bool]:
    """Make sure that a server is up. Says whether it is in this process, where it lasts only as long as the block."""
    from foxflow.client.startup import NoDaemonError

    try:
        if not no_daemon or not session.workspace.exists:
            session.call("daemon.status")
    except NoDaemonError as error:
        click.echo(f"foxflow: {error}", err=True)
        no_daemon = True
    with ExitStack() as stack:
        if no_daemon:
            from foxflow.daemon.foreground import serve_in_process

            stack.enter_context(serve_in_process(session.workspace))
            click.echo("foxflow: running the flow in this process, without a daemon", err=True)
        yield no_daemon


@contextmanager
def stopping_on_interrupt(session: Session, run_id: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        try:
            session.call("flow.stop", run=run_id)
        except FoxflowError as error:
            if error.code != "ESTATE":  # which says that it has just ended by itself
                raise


@command("start", "foxflow flow start review -i base=main --wait", view="runs.started")
@click.argument("flow")
@start_options
@no_daemon_option
@click.option("--wait", is_flag=True, help="Answer as `flow wait` does, when the run ends.")
def start(session: Session, wait: bool, no_daemon: bool, **options: Any) -> Json:
    """Start a run, or resume a paused one."""
    params = start_params(session, **options)
    with served(session, no_daemon=no_daemon) as hosted:
        started = session.call("flow.start", **params)
        if hosted:
            with stopping_on_interrupt(session, started["run_id"]):
                return session.wait(started["run_id"])
        return session.wait(started["run_id"]) if wait or hosted else started


@command("pause", "foxflow flow pause review", view="runs.paused")
@click.argument("run")
def pause(session: Session, run: str) -> Json:
    """Start nothing new. What is running goes on, and its results are kept."""
    return session.call("flow.pause", run=run)


@command("stop", "foxflow flow stop review", view="runs.stopped")
@click.argument("run")
def stop(session: Session, run: str) -> Json:
    """Cancel a run, and return once all of its processes are gone."""
    return session.call("flow.stop", run=run)


@command("output", """foxflow flow output review --node reviewer --data '{"findings": []}'""", view="runs.pushed")
@click.argument("run")
@click.option("--node", required=True, metavar="NODE")
@click.option("--data", required=True, metavar="JSON", help=JSON_HELP)
@click.option("--attempt", metavar="ID", help="Refuse the push unless this attempt is the current one.")
def output(session: Session, run: str, node: str, data: str, attempt: str | None) -> Json:
    """Push an agent's result. It is on disk when this succeeds."""
    if attempt is None and (run, node) == (os.environ.get("FOXFLOW_RUN_ID"), os.environ.get("FOXFLOW_NODE_ID")):
        attempt = os.environ.get("FOXFLOW_ATTEMPT")
    value = read_json("--data", data, session.workspace)
    return session.push(run=run, node=node, data=value, attempt=attempt)


@command(
    "answer", 'foxflow flow answer release --node approve --reject --comment "Not on a Friday."', view="runs.answered"
)
@click.argument("run")
@click.option("--node", required=True, metavar="NODE")
@click.option("--approve", is_flag=True, help="Pass the gate's data on.")
@click.option("--reject", is_flag=True, help="Fail the gate with EPOLICY. An agent is told no, and goes on.")
@click.option("--data", metavar="JSON", help=f"Approve, with this as the result: {JSON_HELP}")
@click.option("--comment", metavar="TEXT")
@click.option(
    "--question", type=int, metavar="NUMBER", help="Answer only this question of an agent's, not a later one."
)
def answer(session: Session, data: str | None, **options: Json) -> Json:
    """Answer a gate that is waiting, or an agent's question."""
    if data is not None:
        options["data"] = read_json("--data", data, session.workspace)
    return session.call("flow.answer", **options)
