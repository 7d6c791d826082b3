"""The times in which a run works in the workspace itself, and so may be the one that changes a file there."""

import math
import os

from foxflow.engine.scheduler.state import Instance, Interval, Run


def works_in_workspace(instance: Instance) -> bool:
    """Say whether an instance's work may write files, and does so on this machine and outside of a worktree."""
    step, cwd = instance.step, instance.step.settings.get("cwd") or ""
    is_external = step.traits.pushes == "anytime"
    if not (step.traits.lane == "process" or is_external or (step.kind == "transform" and not step.traits.pure)):
        return False
    may_leave_worktree = os.path.isabs(cwd) or cwd.startswith(("~", "..", "{"))
    return not step.policy.runs_on and (may_leave_worktree or not instance.active_worktree)


def follow(run: Run, at: float) -> None:
    """Begin a stretch of work in the workspace with the first attempt or hook there, and end it with the last."""
    times = run.workspace_times
    is_working = bool(run.workspace_attempts or run.hook_runs) and run.ended_at is None
    was_working = bool(times) and times[-1].end == math.inf
    if is_working and not was_working:
        times.append(Interval(at, math.inf))
    elif was_working and not is_working:
        times[-1] = times[-1]._replace(end=at)
