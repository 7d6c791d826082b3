"""The rules for a scope and for the run: failing fast, the run's deadline, and how it ends."""

from dataclasses import replace

from foxflow.engine.scheduler import edges
from foxflow.engine.scheduler.commands import Finish, Next, Timer, blame, cancel
from foxflow.engine.scheduler.state import NodeState, Run, Scope
from foxflow.model import graph
from foxflow.model.durations import format_duration
from foxflow.model.errors import Failure, failure
from foxflow.model.events import Event, EventType
from foxflow.model.outcome import Outcome
from foxflow.model.values import Json


def advance_scope(scope: Scope, now: float) -> Next:
    """`fail_fast` cancels every branch but the failed node's own, and those that clean up after an `always` edge."""
    if scope.crashed is None or not scope.graph.fail_fast:
        return ()
    heads = [scope.crashed.step.label, *(edge.target for edge in scope.graph.edges if edge.trigger == "always")]
    spared = {*heads, *graph.reach(graph.successors(scope.graph.edges), *heads)}
    reason = failure("ECANCELED", f"canceled because {scope.crashed.address!r} failed (fail_fast)")
    doomed = [node for label, node in scope.nodes.items() if not (label in spared or node.ended or node.halt)]
    return [cancel(node, reason) for node in doomed] or ()


def advance_run(run: Run, now: float) -> Next:
    if run.ended_at is not None:
        return ()
    if run.ending:
        return () if run.errands else [replace(run.ending, kind=EventType.RUN_FINISHED)]
    timeout = run.plan.timeout
    deadline = () if run.halt or timeout is None else (Timer(run, _timed_out, run.started_at + timeout),)
    # A paused run stays open with nothing left to do, or the `start` meant to resume it would begin a new one.
    if run.root.unsettled or run.attempts or run.errands or (run.state == "paused" and not run.halt):
        return deadline
    return (Finish(run, _finished, run.root, failed=failure_of(run.root) is not None),)


def failure_of(scope: Scope) -> Failure | None:
    crashed = scope.crashed
    return scope.halt or (blame(crashed.error, crashed) if crashed and crashed.error else None)


def natural_output(scope: Scope) -> Json:
    """The output of a graph that declares none: that of the nodes that have no outgoing edge."""
    last = [node for node in scope.nodes.values() if not edges.outgoing(node)]
    if len(last) == 1:
        return edges.offered(last[0])
    return {node.step.label: node.result for node in last if node.state is NodeState.COMPLETED}


def _timed_out(run: Run, outcome: Outcome) -> list[Event]:
    timeout = format_duration(run.plan.timeout or 0)
    error = failure("ETIMEOUT", f"the run did not end within {timeout}; the flow's `timeout` sets this limit")
    return [Event(EventType.RUN_STOPPING, error=error)]


def _finished(run: Run, outcome: Outcome) -> list[Event]:
    error = failure_of(run.root) or outcome.error
    stopped = run.halt is not None and run.halt["code"] == "ECANCELED"
    state = "canceled" if stopped else "failed" if error else "completed"
    facts = {"state": state, "usage": run.usage.shown()}
    kind = EventType.RUN_ENDING if run.plan.hooks and run.plan.hooks.after_run else EventType.RUN_FINISHED
    return [Event(kind, value=outcome.value, error=error, facts=facts)]
