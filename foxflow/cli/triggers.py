"""`foxflow trigger`."""

import click

from foxflow.cli.command import Session, command, examples
from foxflow.model.values import Json


@command("list", "foxflow trigger list", view="triggers.listing")
@click.argument("flow", required=False)
def list_triggers(session: Session, flow: str | None) -> Json:
    """List triggers, each with its next time, its last firing and its last error."""
    if flow is None and not session.workspace.exists:
        return {"triggers": []}
    return session.call("trigger.list", flow=flow)


@command("enable", "foxflow trigger enable digest", view="triggers.listing")
@click.argument("flow")
@click.argument("number", type=int, required=False)
def enable(session: Session, flow: str, number: int | None) -> Json:
    """Switch on a flow's triggers, or the one with this number. A broken one is tried again."""
    return session.call("trigger.enable", flow=flow, number=number)


@command("disable", "foxflow trigger disable digest 2", view="triggers.listing")
@click.argument("flow")
@click.argument("number", type=int, required=False)
def disable(session: Session, flow: str, number: int | None) -> Json:
    """Switch off a flow's triggers, or the one with this number, and drop what they have queued."""
    return session.call("trigger.disable", flow=flow, number=number)


trigger = click.Group(
    "trigger",
    [list_triggers, enable, disable],
    help="List and switch the triggers that `flow apply` has armed.",
    epilog=examples("foxflow trigger list"),
)
