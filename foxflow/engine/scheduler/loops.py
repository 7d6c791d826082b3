"""The rule for `repeat`, once it has started."""

from foxflow.engine.scheduler.commands import NOTHING, EvaluateMax, EvaluateUntil, Next, Record, Want
from foxflow.engine.scheduler.failures import child_error, instance_limit_error
from foxflow.engine.scheduler.state import Instance
from foxflow.model.errors import failure
from foxflow.model.events import Event, NodeCanceled, NodeCompleted, NodeErrored, NodeRepeating, RoundsExpanded
from foxflow.model.outcome import Err, Outcome
from foxflow.model.policy import Repeat
from foxflow.model.values import Json, as_text, encode, shortened


def advance(loop: Instance) -> Next:
    """Say what comes next for a loop."""
    latest = loop.members[-1] if loop.members else None
    if latest and not latest.ended:
        return NOTHING
    if loop.stop_reason:
        return Record(NodeCanceled(loop.place, loop.stop_reason))
    if latest is None:
        return Want(EvaluateMax(loop, _open))
    if latest.error:
        return Record(NodeErrored(loop.place, child_error(latest.error, latest)))
    return Want(EvaluateUntil(loop, _after_round, round=latest))


def _settings(loop: Instance) -> Repeat:
    assert loop.step.policy.repeat
    return loop.step.policy.repeat


def _open(loop: Instance, outcome: Outcome[Json]) -> list[Event]:
    if isinstance(outcome, Err):
        return [NodeErrored(loop.place, outcome.error)]
    if error := instance_limit_error(loop.scope.run, 1):
        return [NodeErrored(loop.place, error)]
    if _settings(loop).max is None:
        return [RoundsExpanded(loop.place, None)]
    text = as_text(outcome.value).strip()
    if text.isdecimal() and len(text) < 19 and int(text):
        return [RoundsExpanded(loop.place, int(text))]
    message = f"repeat.max should be a whole number from 1, not {shortened(encode(outcome.value), 60)}"
    return [NodeErrored(loop.place, failure("EARG", message))]


def _after_round(loop: Instance, until: Outcome[bool]) -> list[Event]:
    if isinstance(until, Err):
        return [NodeErrored(loop.place, until.error)]
    repeat, last, rounds = _settings(loop), loop.members[-1].result, len(loop.members)
    is_at_max = rounds == loop.size
    if until.value or (is_at_max and (repeat.until is None or repeat.on_max == "last")):
        return [NodeCompleted(loop.place, last)]
    if is_at_max:
        message = f"`until` is still false after round {rounds}; raise repeat.max, or set on_max: last"
        return [NodeErrored(loop.place, failure("ELIMIT", message, last=last))]
    if error := instance_limit_error(loop.scope.run, 1):
        return [NodeErrored(loop.place, error)]
    return [NodeRepeating(loop.place, rounds + 1, repeat.delay)]
