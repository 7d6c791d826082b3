"""Results from mocks, written down or replayed from a real run."""

from foxflow.engine.addresses import node_matcher
from foxflow.engine.plan import Plan, Step
from foxflow.engine.reuse.matcher import InstanceMatcher
from foxflow.engine.scheduler import questions
from foxflow.engine.scheduler.state import Instance, Layer, NodeState
from foxflow.model.errors import FoxflowError
from foxflow.model.events import ResultSource
from foxflow.model.flowfile import mocks
from foxflow.model.outcome import Found
from foxflow.model.waits import Answer

_MOCK: ResultSource = {"by": "mock"}


class Mocks:
    """A run's written mocks. The most exact name that matches an address wins."""

    def __init__(self, plan: Plan) -> None:
        most_exact_first = sorted(plan.reuse.mocks, key=lambda name: -(name.count(".") + name.count("/")))
        self._written = [(node_matcher(plan, name), plan.reuse.mocks[name]) for name in most_exact_first]

    def find(self, instance: Instance) -> Found | None:
        for matches, written in self._written:
            if matches(instance):
                round_, item = _number(instance, Layer.ROUNDS, 1), _number(instance, Layer.ITEMS, 0)
                return _found(instance, mocks.pick(written, round_, item))
        return None


def needs_mock(step: Step) -> bool:
    """Say whether a node would cost money, or wait for someone."""
    return step.kind == "agent" or step.traits.converses or step.traits.asks


def replayed(instance: Instance, past: InstanceMatcher | None) -> Found:
    """Return the result that the replayed run had. Raises if it had none, since a replay never starts an agent."""
    earlier = past.of(instance) if past else None
    if earlier is None or earlier.state not in (NodeState.COMPLETED, NodeState.ERRORED):
        raise FoxflowError("ENOTFOUND", f"the run that is being replayed has no result for {instance.address!r}")
    source: ResultSource = {**_MOCK, "run_id": earlier.scope.run.id, "node": earlier.address}
    return Found(source, earlier.result, earlier.error, answer=earlier.work.answer)


def _found(instance: Instance, mock: mocks.Mock) -> Found:
    if mock.form == "$error":
        return Found(_MOCK, error=mock.error)
    if mock.form == "$reject":
        return Found(_MOCK, error=questions.rejection(mock.comment), answer=Answer(False, mock.comment))
    if mock.form == "$approve":
        return Found(_MOCK, instance.data, answer=Answer(True, mock.comment))
    return Found(_MOCK, mock.value, answer=Answer(True, None, None) if instance.step.traits.asks else None)


def _number(instance: Instance | None, layer: Layer, otherwise: int) -> int:
    """Return the number of the round, or of the item, in the innermost repetition of that sort."""
    while instance and not (instance.parent and instance.parent.layer is layer):
        instance = instance.above
    return instance.number if instance else otherwise
