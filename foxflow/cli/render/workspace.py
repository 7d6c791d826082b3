"""Showing the daemon's state, the list of skills, and what `gc` removed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from foxflow.cli.render.logs import local_time
from foxflow.terminal.console import brief, error, say, table, text

if TYPE_CHECKING:
    from foxflow.cli.workspace import Collected, StoppedDaemon
    from foxflow.protocol.workspace import DaemonStatus, SkillList


def daemon_status(daemon: DaemonStatus | StoppedDaemon) -> None:
    if daemon["running"]:
        say(f"The daemon is running: foxflow {daemon['version']}, pid {daemon['pid']}, socket {daemon['socket']}")
    elif daemon["keeper_pid"]:
        say("The daemon is not running. Its keeper holds open runs' processes and triggers' environments for the next.")
    else:
        say("The daemon is not running.")
    if state := daemon.get("state"):
        say(f"The state is in {state}")


def skill_list(data: SkillList) -> None:
    rows = ((skill["name"], skill["source"], brief(skill["description"], 200)) for skill in data["skills"])
    table(("NAME", "SOURCE", "DESCRIPTION"), rows)
    for broken in data["broken"]:
        error(broken)


def gc_report(data: Collected) -> None:
    if data["dry_run"] and data["runs"]:
        table(("RUN", "FLOW", "STARTED"), ((r["run_id"], r["name"], local_time(r["started_at"])) for r in data["runs"]))
    counts = {"run": len(data["runs"]), "worktree": sum(each["removed"] for each in data["worktrees"])}
    counted = " and ".join(f"{count:,} {noun}{'' if count == 1 else 's'}" for noun, count in counts.items())
    say(f"{'Would remove' if data['dry_run'] else 'Removed'} {counted}.")
    for branch in data["branches"]:
        say(f"{'Would delete' if data['dry_run'] else 'Deleted'} the branch {branch}.")
    for each in data["worktrees"]:
        if not each["removed"]:
            say(text("Kept ", "yellow"), f"{each['path']}: {each['reason']}")
    for gone in data["workspaces"]:
        what = f"the state of {gone['root']}, which is gone, in {gone['state']}"
        if gone["removed"]:
            say(f"{'Would remove' if data['dry_run'] else 'Removed'} {what}.")
        else:
            say(text("Kept ", "yellow"), f"{what}: {gone['reason']}")
