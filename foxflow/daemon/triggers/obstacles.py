"""Saying why a flow's triggers can start no run, and what a person can do about it."""

from collections.abc import Sequence

from foxflow.engine.scheduler.state import Run


def needs_person(run: Run) -> bool:
    """Say whether a run goes on only once someone resumes it or answers it."""
    return run.is_resumable or _asking_node(run) is not None


def describe_obstacle(runs: Sequence[Run]) -> str:
    """Say what the runs that fill a flow's `concurrency` are doing. Of several, it names the first to make room."""
    run = min(runs, key=needs_person)
    stop = f"`foxflow flow stop {run.id}` ends it"
    if run.is_resumable:
        return f"the run {run.id} is paused{_pause_cause(run)}; `foxflow flow resume {run.id}` resumes it, and {stop}"
    if node := _asking_node(run):
        return f"the run {run.id} waits for an answer at {node!r}; `foxflow flow answer` gives it, and {stop}"
    return f"the run {run.id} has not ended yet"


def _pause_cause(run: Run) -> str:
    if run.env_lost:
        return ", since its environment was lost, in a reboot perhaps"
    spent = run.budget and run.budget.reached(run.usage)
    return f", since it has spent {spent} and needs a higher --budget" if spent else ""


def _asking_node(run: Run) -> str | None:
    return next((attempt.instance.address for attempt in run.attempts.values() if attempt.question), None)
