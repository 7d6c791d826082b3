"""The commands that show an agent's terminal."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from foxflow.cli import render
from foxflow.cli.command import PRINTED, CommandClient, Printed, command, print_text
from foxflow.model.errors import FoxflowError
from foxflow.protocol import methods

if TYPE_CHECKING:
    from foxflow.cli.attached.viewer import Detached


@command("attach", "foxflow flow attach review --node reviewer", view=lambda: render.runs.detached)
@click.argument("run")
@click.option("--node", required=True, metavar="NODE")
@click.option("--read-only", is_flag=True, help="Only watch: send no keys, and leave its size alone.")
def attach(client: CommandClient, run: str, node: str, read_only: bool) -> Detached:
    """Join a running agent's terminal. Ctrl-] detaches.

    A headless agent shows as a transcript, and takes no keys.
    """
    if not (os.isatty(0) and os.isatty(1)):
        remedy = "`foxflow flow screen` prints the screen, and `foxflow flow logs --follow` follows the output"
        raise FoxflowError("EARG", f"attaching needs a terminal on stdin and stdout; {remedy}")
    from foxflow.cli.attached import viewer

    return viewer.attach(client, run, node, read_only=read_only)


@command(
    "screen",
    "foxflow flow screen review --node reviewer",
    "foxflow flow screen review --node reviewer --cast > reviewer.cast",
)
@click.argument("run")
@click.option("--node", required=True, metavar="NODE")
@click.option("--cast", is_flag=True, help="Print the whole recording, as asciicast v2.")
def screen(client: CommandClient, run: str, node: str, cast: bool) -> Printed:
    """Print an agent's current or last screen, or a headless agent's transcript."""
    if cast:
        blocks = client.stream(methods.FLOW_SCREEN, run=run, node=node, cast=True)
        for block in blocks:
            run, node, attempt = block["run_id"], block["node"], block["attempt"]
            blocks.resume_with(run=run, node=node, attempt=attempt, cast=True, offset=block["offset"])
            print_text(block["text"])
    elif text := client.call(methods.FLOW_SCREEN, run=run, node=node)["text"]:
        print_text(f"{text}\n")
    return PRINTED
