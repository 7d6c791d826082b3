"""Working out a chain of plain transforms in one trip to an evaluator, since a trip costs more than most of them do.

Each node still starts and ends in its turn, and only finds its result ready. This is a bet that they are quick: a node
that it leaves undone, a failing one included, is evaluated by itself as usual.
"""

from collections.abc import Iterator
from itertools import islice

from foxflow.engine.scheduler.state import Instance
from foxflow.executors.registry import KINDS
from foxflow.model.errors import FoxflowError
from foxflow.model.language import has_template
from foxflow.model.outcome import Outcome
from foxflow.model.policy import DEFAULT_POLICY
from foxflow.model.settings import InvalidSettingError, load
from foxflow.model.values import Json
from foxflow.transforms.evaluator import Evaluator

_LONGEST_CHAIN = 64


class TransformPrefetcher:
    def __init__(self, evaluator: Evaluator, root: str) -> None:
        self._evaluator = evaluator
        self._root = root
        self._foreseen: dict[Instance, tuple[Json, Json]] = {}
        """The data that each is expected to get, and its result for that."""
        self._has_lost_a_bet = False

    async def outcome(self, instance: Instance) -> Outcome | None:
        if instance not in self._foreseen and not self._has_lost_a_bet:
            await self._look_ahead(instance)
        foreseen = self._foreseen.pop(instance, None)
        return Outcome(foreseen[1]) if foreseen and foreseen[0] is instance.data else None

    async def _look_ahead(self, first: Instance) -> None:
        chain = list(islice(_chain(first), _LONGEST_CHAIN))
        if len(chain) < 2:
            return
        try:
            transforms = [load(*KINDS["transform"].read(each.step.settings)) for each in chain]
            results = await self._evaluator.transform_quickly(transforms, first.data, self._root)
        except (FoxflowError, InvalidSettingError):
            self._has_lost_a_bet = True
        else:
            self._foreseen.update(zip(chain, zip([first.data, *results], results, strict=False), strict=False))


def _chain(instance: Instance) -> Iterator[Instance]:
    """It, and each next node whose data can only be the last one's result, for as long as they are plain."""
    graph = instance.scope.graph
    while _is_plain(instance):
        yield instance
        match graph.outgoing.get(instance.step.label):
            case [edge] if edge.plain and edge.trigger == "ok" and len(graph.incoming[edge.target]) == 1:
                instance = instance.scope.nodes[edge.target]
            case _:
                return


def _is_plain(instance: Instance) -> bool:
    """A transform whose result follows from its data alone."""
    step = instance.step
    return step.traits.pure and not step.reads and step.policy == DEFAULT_POLICY and not has_template(step.settings)
