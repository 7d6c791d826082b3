"""`foxflow worker`."""

import os
import sys
import time
from functools import partial

import click

from foxflow.cli.command import PRINTED, Session, command, print_json, print_text
from foxflow.model.envelope import envelope
from foxflow.model.errors import FoxflowError
from foxflow.model.extras import require_extra
from foxflow.model.values import Json


@command("worker", "TEMPORAL_ADDRESS=temporal.internal:7233 foxflow worker --queue builders --slots 12", view="")
@click.option("--queue", required=True, metavar="QUEUE", help="What nodes name in `runs_on`.")
@click.option("--slots", type=click.IntRange(1, 10_000), default=4, metavar="N", help="Attempts at once. Default: 4.")
@click.option("--name", metavar="NAME", help="What `flow status` calls it. Default: its host and directory.")
def worker(session: Session, queue: str, slots: int, name: str | None) -> Json:
    """Run the attempts that flows send to a Temporal queue.

    Ctrl-C or SIGTERM lets those that it has finish. A second one ends them.
    """
    require_extra("cluster", "a worker")
    import uvloop

    from foxflow.cluster.worker.serving import serve
    from foxflow.keeper.launch import raise_descriptor_limit
    from foxflow.model.cluster import checked_queue

    try:
        checked_queue(queue)
    except ValueError as error:
        raise FoxflowError("EARG", f"--queue {error}") from None
    raise_descriptor_limit()
    uvloop.run(serve(session.workspace, queue, slots, name, partial(_say, session)))
    return PRINTED


def _say(session: Session, text: str) -> None:
    try:
        if session.reporter.for_person:
            print_text(f"{time.strftime('%H:%M:%S')}  {text}\n")
        else:
            print_json(envelope("worker", {"text": text}, at=time.time(), status="progress"))
    except OSError:  # its terminal or reader has gone, which must not cost an attempt
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
