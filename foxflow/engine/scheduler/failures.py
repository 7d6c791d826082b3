"""The errors and cancellations that several rules have in common."""

from collections.abc import Iterable

from foxflow.engine.scheduler.commands import NOTHING, Next, Record
from foxflow.engine.scheduler.state import Instance, NodeState, Run, Scope
from foxflow.model.errors import Failure, failure
from foxflow.model.events import NodeCanceled, NodeStopping


def cancel_all(instances: Iterable[Instance], why: str) -> Next:
    """Cancel those of the instances that are neither over nor being stopped. One that has started is told to stop."""
    reason = failure("ECANCELED", f"canceled because {why}")
    events = [
        NodeCanceled(each.place, reason) if each.state is NodeState.IDLE else NodeStopping(each.place, reason)
        for each in instances
        if not (each.ended or each.stop_reason)
    ]
    return Record(*events) if events else NOTHING


def instance_limit_error(run: Run, more: int) -> Failure | None:
    """Return an error if the run has no room for this many more instances."""
    if run.size + more > (most := run.plan.config.limits.instances):
        return failure("ELIMIT", f"the run would have more than the {most:,} instances of limits.instances")
    return None


def child_error(error: Failure, child: Instance) -> Failure:
    """Return an instance's error as whatever contains the instance reports it: with the address of where it began."""
    details = {"node": child.address, **error["details"]}
    named = "node" in error["details"]
    message = error["message"] if named else f"node {child.address!r} failed: {error['message']}"
    return {"code": error["code"], "message": message, "details": details}


def scope_error(scope: Scope) -> Failure | None:
    """Return why a scope has failed, or None if it has not."""
    failed = scope.first_unhandled
    return scope.stop_reason or (child_error(failed.error, failed) if failed and failed.error else None)
