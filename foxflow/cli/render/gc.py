"""What `gc` removed, and what it left."""

from foxflow.cli.render.runs import local_time
from foxflow.model.values import Object
from foxflow.terminal.console import say, table, text


def collected(data: Object) -> None:
    if data["dry_run"] and data["runs"]:
        table(("RUN", "FLOW", "STARTED"), ((r["run_id"], r["name"], local_time(r["started_at"])) for r in data["runs"]))
    counts = {"run": len(data["runs"]), "worktree": sum(each["removed"] for each in data["worktrees"])}
    counted = " and ".join(f"{count:,} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items())
    say(f"{'Would remove' if data['dry_run'] else 'Removed'} {counted}.")
    for each in data["worktrees"]:
        if not each["removed"]:
            say(text("Kept ", "yellow"), f"{each['path']}: {each['reason']}")
