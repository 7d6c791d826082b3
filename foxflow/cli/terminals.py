"""The commands that show an agent's terminal."""

import os

import click

from foxflow.cli.command import PRINTED, Session, command, print_text
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object


@command("attach", "foxflow flow attach review --node reviewer", view="runs.detached")
@click.argument("run")
@click.option("--node", required=True, metavar="NODE")
@click.option("--read-only", is_flag=True, help="Only watch: send no keys, and leave its size alone.")
def attach(session: Session, run: str, node: str, read_only: bool) -> Json:
    """Join a running agent's terminal. Ctrl-] detaches.

    A headless agent shows as a transcript, and takes no keys.
    """
    if not (os.isatty(0) and os.isatty(1)):
        remedy = "`foxflow flow screen` prints the screen, and `foxflow flow logs --follow` follows the output"
        raise FoxflowError("EARG", f"attaching needs a terminal on stdin and stdout; {remedy}")
    from foxflow.cli.attached import viewer

    return viewer.attach(session, run, node, read_only=read_only)


@command(
    "screen",
    "foxflow flow screen review --node reviewer",
    "foxflow flow screen review --node reviewer --cast > reviewer.cast",
    view="general.value",
)
@click.argument("run")
@click.option("--node", required=True, metavar="NODE")
@click.option("--cast", is_flag=True, help="Print the whole recording, as asciicast v2.")
def screen(session: Session, cast: bool, **options: Json) -> Json:
    """Print an agent's current or last screen, or a headless agent's transcript."""

    def take(block: Object) -> None:
        options.update(run=block["run_id"], node=block["node"], attempt=block["attempt"], offset=block["offset"])
        print_text(block["text"])

    if cast:
        session.stream("flow.screen", lambda: {**options, "cast": True}, take)
    elif text := session.call("flow.screen", **options)["text"]:
        print_text(f"{text}\n")
    return PRINTED
