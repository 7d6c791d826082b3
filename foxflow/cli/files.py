"""The commands on flow files."""

import os
from typing import Any

import click

from foxflow.cli.command import PRINTED, Session, command, print_text
from foxflow.cli.running import no_daemon_option, served, start_options, start_params, stopping_on_interrupt
from foxflow.model.values import Json


@command("run", "foxflow run review.yaml -i base=main", view="runs.started")
@click.argument("file")
@start_options
@no_daemon_option
@click.option("--reuse", is_flag=True, help="Reuse what has not changed since the flow's latest run, as a fork does.")
@click.option("--detach", is_flag=True, help="Answer as `flow start` does, and leave the run going.")
def run(session: Session, detach: bool, no_daemon: bool, **options: Any) -> Json:
    """Store a file's flow, start it, and wait for it. Ctrl-C stops the run.

    At a terminal it shows a live tree of the nodes, and asks the gates in place.
    """
    params = start_params(session, **options)
    _prepare(session, params["file"])
    with served(session, no_daemon=no_daemon) as hosted:
        started = session.call("run", cwd=os.getcwd(), detach=True, **params)
        if detach and not hosted:
            return started
        return (_watch if session.reporter.for_person else _wait)(session, started["run_id"])


@command("validate", "foxflow validate review.yaml", view="flows.validated")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
def validate(session: Session, files: tuple[str, ...]) -> Json:
    """Report every problem in flow files, with its line. Runs nothing, and stores nothing."""
    from foxflow.daemon.foreground import validate_in_process

    return validate_in_process(session.workspace, files)


@command("apply", "foxflow flow apply review.yaml", view="flows.applied")
@click.argument("file")
def apply(session: Session, file: str) -> Json:
    """Store a file's flow under its name. Open runs keep the flow as it was."""
    _prepare(session, file)
    return session.call("flow.apply", file=file, cwd=os.getcwd(), env=dict(os.environ))


@command("export", "foxflow flow export review > review.yaml", view="general.value")
@click.argument("flow")
def export(session: Session, flow: str) -> Json:
    """Print a stored flow as a flow file."""
    print_text(session.call("flow.export", flow=flow)["text"])
    return PRINTED


def _wait(session: Session, run_id: str) -> Json:
    with stopping_on_interrupt(session, run_id):
        return session.wait(run_id)
    return session.call("flow.wait", run=run_id)


def _watch(session: Session, run_id: str) -> Json:
    with stopping_on_interrupt(session, run_id):
        from foxflow.cli.live.watch import watch

        watch(session, run_id)
    session.reporter.show("tree.final", session.call("flow.status", run=run_id))
    return session.call("flow.wait", run=run_id)


def _prepare(session: Session, file: str) -> None:
    """A mistyped name must not make a workspace of whatever directory this is."""
    if not session.workspace.exists and not os.path.isfile(file):
        from foxflow.daemon.foreground import validate_in_process

        validate_in_process(session.workspace, [file])
    session.workspace.create()
