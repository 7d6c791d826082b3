"""`foxflow trigger` and `foxflow event`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from foxflow.cli import render
from foxflow.cli.command import CommandClient, command, examples
from foxflow.cli.options import JSON_HELP, read_json
from foxflow.model.umask import current_umask
from foxflow.protocol import methods

if TYPE_CHECKING:
    from foxflow.protocol.triggers import Emitted, FlowTriggers, TriggerList

_EMIT_EXAMPLE = """foxflow event emit deployed --data '{"version": "1.4"}'"""


@command("list", "foxflow trigger list", view=lambda: render.triggers.trigger_list)
@click.argument("flow", required=False)
def list_triggers(client: CommandClient, flow: str | None) -> TriggerList:
    """List triggers, each with its next time, its last firing and its last error."""
    if flow is None and not client.workspace.exists:
        return {"triggers": []}
    return client.call(methods.TRIGGER_LIST, flow=flow)


@command("enable", "foxflow trigger enable digest", view=lambda: render.triggers.trigger_list)
@click.argument("flow")
@click.argument("number", type=int, required=False)
def enable(client: CommandClient, flow: str, number: int | None) -> FlowTriggers:
    """Switch on a flow's triggers, or the one with this number. A broken one is tried again."""
    return client.call(methods.TRIGGER_ENABLE, flow=flow, number=number, env=dict(os.environ), umask=current_umask())


@command("disable", "foxflow trigger disable digest 2", view=lambda: render.triggers.trigger_list)
@click.argument("flow")
@click.argument("number", type=int, required=False)
def disable(client: CommandClient, flow: str, number: int | None) -> FlowTriggers:
    """Switch off a flow's triggers, or the one with this number, and drop what they have queued."""
    return client.call(methods.TRIGGER_DISABLE, flow=flow, number=number)


trigger = click.Group(
    "trigger",
    [list_triggers, enable, disable],
    help="List and switch the triggers that `flow apply` has armed.",
    epilog=examples("foxflow trigger list"),
)


@command("emit", _EMIT_EXAMPLE, view=lambda: render.triggers.emitted)
@click.argument("name")
@click.option("--data", default="{}", metavar="JSON", help=f"The payload: {JSON_HELP}")
@click.option("--id", "event_id", metavar="ID", help="Emit nothing if the hub has an event with this id.")
def emit(client: CommandClient, name: str, data: str, event_id: str | None) -> Emitted:
    """Publish an event on the workspace's hub."""
    payload = read_json("--data", data, client.workspace)
    client.workspace.create()
    return client.call(methods.EVENT_EMIT, name=name, data=payload, id=event_id, env=dict(os.environ))


event = click.Group("event", [emit], help="Signal flows that wait for events.", epilog=examples(_EMIT_EXAMPLE))
