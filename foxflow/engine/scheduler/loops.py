"""The rule for `repeat`, once it has started."""

from foxflow.engine.scheduler.commands import EvaluateUntil, Expand, Next, blame, too_many
from foxflow.engine.scheduler.state import Instance
from foxflow.model.errors import failure
from foxflow.model.events import Event, EventType
from foxflow.model.outcome import Outcome
from foxflow.model.policy import Repeat
from foxflow.model.values import as_text, encode, shortened


def advance(whole: Instance) -> Next:
    latest = whole.members[-1] if whole.members else None
    if latest and not latest.ended:
        return ()
    if whole.halt:
        return [whole.event(EventType.NODE_CANCELED, error=whole.halt)]
    if latest is None:
        return (Expand(whole, _open, whole),)
    if latest.error:
        return [whole.event(EventType.NODE_ERRORED, error=blame(latest.error, latest))]
    return (EvaluateUntil(whole, _judged, latest),)


def _repeat(whole: Instance) -> Repeat:
    assert whole.step.policy.repeat
    return whole.step.policy.repeat


def _open(whole: Instance, outcome: Outcome) -> list[Event]:
    most, error = None, outcome.error or too_many(whole.scope.run, 1)
    if not error and _repeat(whole).max is not None:
        text = as_text(outcome.value).strip()
        most = int(text) if text.isdecimal() and len(text) < 19 else 0
        if not most:
            error = failure(
                "EARG", f"repeat.max should be a whole number from 1, not {shortened(encode(outcome.value), 60)}"
            )
    return [
        whole.event(EventType.NODE_ERRORED, error=error) if error else whole.event(EventType.NODE_EXPANDED, max=most)
    ]


def _judged(whole: Instance, outcome: Outcome) -> list[Event]:
    repeat, last, rounds = _repeat(whole), whole.members[-1].result, len(whole.members)
    spent = rounds == whole.size
    if outcome.value or (spent and not outcome.error and (repeat.until is None or repeat.on_max == "last")):
        return [whole.event(EventType.NODE_COMPLETED, last)]
    error = outcome.error
    if spent and not error:
        message = f"`until` is still false after round {rounds}; raise repeat.max, or set on_max: last"
        error = failure("ELIMIT", message, last=last)
    if error := error or too_many(whole.scope.run, 1):
        return [whole.event(EventType.NODE_ERRORED, error=error)]
    return [whole.event(EventType.NODE_REPEATING, round=rounds + 1, delay=repeat.delay)]
