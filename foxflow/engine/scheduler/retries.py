"""Whether a failed attempt is followed by another, and how soon."""

from foxflow.engine.scheduler.state import Attempt, Instance
from foxflow.model.errors import Failure

_LONGEST_DELAY = 3600.0
_MOST_DOUBLINGS = 64


def delay(attempt: Attempt, error: Failure) -> float | None:
    """None if there is to be no other. An error may ask for a longer wait, with `details.retry_after`."""
    instance = attempt.instance
    retry, failures = instance.step.policy.retry, attempt.number - instance.excused
    if retry is None or failures >= retry.max_attempts or "hook" in error["details"] or _is_final(instance):
        return None
    steps, asked = min(failures - 1, _MOST_DOUBLINGS), error["details"].get("retry_after")
    cooling = asked * 2**steps if isinstance(asked, int | float) else 0
    return max(retry.delay, min(max(retry.delay * retry.factor**steps, cooling), _LONGEST_DELAY))


def _is_final(instance: Instance) -> bool:
    """Whether trying again would repeat a `once` node, or ask again of a person who has said no."""
    refused = instance.answer is not None and not instance.answer.approved and not instance.step.policy.allow_failure
    return refused or (instance.step.policy.once and instance.tries > 0) or any(map(_is_final, instance.children))
