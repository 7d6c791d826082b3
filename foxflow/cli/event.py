"""`foxflow event`."""

import os

import click

from foxflow.cli.command import Session, command, examples
from foxflow.cli.options import JSON_HELP, read_json
from foxflow.model.values import Json

_EXAMPLE = """foxflow event emit deployed --data '{"version": "1.4"}'"""


@command("emit", _EXAMPLE, view="event.emitted")
@click.argument("name")
@click.option("--data", default="{}", metavar="JSON", help=f"The payload: {JSON_HELP}")
@click.option("--id", "event_id", metavar="ID", help="Emit nothing if the hub has an event with this id.")
def emit(session: Session, name: str, data: str, event_id: str | None) -> Json:
    """Publish an event on the workspace's hub."""
    payload = read_json("--data", data, session.workspace)
    session.workspace.create()
    return session.call("event.emit", name=name, data=payload, id=event_id, env=dict(os.environ))


event = click.Group("event", [emit], help="Signal flows that wait for events.", epilog=examples(_EXAMPLE))
