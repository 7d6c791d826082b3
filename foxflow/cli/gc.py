"""`foxflow gc`."""

import os

import click

from foxflow.cli.command import Session, command
from foxflow.model.values import Json


@command("gc", "foxflow gc --keep 10 --dry-run", view="gc.collected")
@click.option("--keep", type=int, metavar="N", help="Spare each flow's latest N runs.")
@click.option("--older-than", metavar="DURATION", help="Spare runs that ended since.  [default: 30d, unless --keep]")
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
def gc(session: Session, **options: Json) -> Json:
    """Remove old runs, with their recordings and clean worktrees. Open runs and git branches stay."""
    if not session.workspace.exists:
        return {"dry_run": options["dry_run"], "runs": [], "worktrees": []}
    return session.call("gc", env=dict(os.environ), **options)
