"""The rule for `for_each`, once it has started. Its items are opened by the fold, as earlier ones end."""

from foxflow.engine.scheduler.commands import Expand, Next, blame, cancel, too_many
from foxflow.engine.scheduler.state import Instance, NodeState, Repetition
from foxflow.model.errors import Failure, FoxflowError, failure
from foxflow.model.events import Event, EventType
from foxflow.model.outcome import Outcome
from foxflow.model.values import Json, encode, shortened

_LISTED = 100


def advance(whole: Instance) -> Next:
    items = whole.repetition
    if items is None:
        return (
            [whole.event(EventType.NODE_CANCELED, error=whole.halt)] if whole.halt else (Expand(whole, _open, whole),)
        )
    if items.ended < len(items.members):
        return _fail_fast(whole) if cannot_succeed(whole) else ()
    if whole.halt and (items.failed or items.ended < len(items.values)):
        return [whole.event(EventType.NODE_CANCELED, error=whole.halt)]
    if items.ended - items.failed < _needed(whole, items):
        return [whole.event(EventType.NODE_ERRORED, error=_shortfall(whole, items))]
    results = [{"error": item.error} if item.error else item.result for item in items.members]
    try:
        return [
            whole.event(
                EventType.NODE_COMPLETED, whole.scope.run.plan.config.limits.check(results, "the items' result")
            )
        ]
    except FoxflowError as error:
        return [whole.event(EventType.NODE_ERRORED, error=error.failure)]


def cannot_succeed(whole: Instance) -> bool:
    """Whether it fails fast, and too many items have failed for it to complete."""
    for_each, items = whole.step.policy.for_each, whole.repetition
    assert for_each
    assert items
    return for_each.fail_fast and items.failed > 0 and len(items.values) - items.failed < _needed(whole, items)


def _needed(whole: Instance, items: Repetition) -> int:
    assert whole.step.policy.for_each
    least = whole.step.policy.for_each.min_ok
    return len(items.values) if least is None else least


def _open(whole: Instance, outcome: Outcome) -> list[Event]:
    if error := outcome.error or _unfit(whole, outcome.value):
        return [whole.event(EventType.NODE_ERRORED, error=error)]
    return [whole.event(EventType.NODE_EXPANDED, outcome.value, items=len(outcome.value))]


def _unfit(whole: Instance, values: Json) -> Failure | None:
    """Why no item should be started."""
    assert whole.step.policy.for_each
    if not isinstance(values, list):
        return failure("EPARSE", f"for_each should give an array, not {shortened(encode(values), 60)}")
    if len(values) < (least := whole.step.policy.for_each.min_ok or 0):
        return failure("ELIMIT", f"min_ok asks for {least:,} items, and for_each gives {len(values):,}")
    return too_many(whole.scope.run, len(values))


def _fail_fast(whole: Instance) -> Next:
    first = next(item for item in whole.members if item.error)
    reason = failure("ECANCELED", f"canceled because {first.address!r} failed (fail_fast)")
    return [cancel(item, reason) for item in whole.members if not (item.ended or item.halt)] or ()


def _shortfall(whole: Instance, items: Repetition) -> Failure:
    failed = [item for item in items.members if item.state is NodeState.ERRORED]
    assert failed[0].error
    first = blame(failed[0].error, failed[0])
    count = f"{len(failed):,} of the {len(items.values):,} items of {whole.address!r} failed"
    details = first["details"] | {"failed": [item.number for item in failed[:_LISTED]]}
    return {"code": first["code"], "message": f"{count}; {first['message']}", "details": details}
