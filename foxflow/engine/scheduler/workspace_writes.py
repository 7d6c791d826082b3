"""The times in which a run works in the workspace itself, and so may be the one that changes a file there."""

import math
import os

from foxflow.engine.scheduler.state import Instance, Interval, Run


def works_in_workspace(instance: Instance) -> bool:
    """Say whether an instance's work may write files, and does so on this machine and outside of a worktree."""
    step, cwd = instance.step, str(instance.step.settings.get("cwd"))
    if not step.uses_files or (step.traits.lands and not instance.active_worktree):
        return False
    may_leave_worktree = os.path.isabs(cwd) or cwd.startswith(("~", "..", "{"))
    return not step.policy.runs_on and (may_leave_worktree or not instance.active_worktree)


def follow(run: Run, at: float) -> None:
    """Note the times at which a run begins and ceases to work in the workspace, and to have any process."""
    is_open = run.ended_at is None
    _update(run.workspace_times, at, is_under_way=is_open and bool(run.workspace_attempts or run.hook_runs))
    _update(run.process_times, at, is_under_way=is_open and bool(run.busy.get("process")))


def _update(times: list[Interval], at: float, *, is_under_way: bool) -> None:
    was_under_way = bool(times) and times[-1].end == math.inf
    if is_under_way and not was_under_way:
        times.append(Interval(at, math.inf))
    elif was_under_way and not is_under_way:
        times[-1] = Interval(times[-1].begin, at)
