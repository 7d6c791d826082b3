"""Fans a node's envelope out to the evaluators of its edges.

The bus sees a result as soon as it is appended to the journal. Edges are pure, so they need not wait for the disk.
"""

import asyncio
from collections.abc import Iterable

from foxflow.model.envelope import Envelope
from foxflow.model.errors import FoxflowError
from foxflow.model.flow import Edge
from foxflow.model.language import Language, Snippet
from foxflow.model.outcome import DEAD, Verdict
from foxflow.model.values import Json, Object
from foxflow.transforms.base import TransformContext
from foxflow.transforms.evaluator import Evaluator, render_settings
from foxflow.transforms.registry import transform_named


class OutputBus:
    """Evaluates all the edges of a node at once."""

    def __init__(self, evaluator: Evaluator, root: str) -> None:
        self._evaluator = evaluator
        self._root = root

    async def publish(self, envelope: Envelope, edges: Iterable[tuple[Edge, Object]]) -> list[Verdict]:
        """Return a verdict for each edge, in order. Each edge comes with the names that its expressions read."""
        evaluators = [EdgeEvaluator(edge, names, self._evaluator, self._root) for edge, names in edges]
        async with asyncio.TaskGroup() as group:
            verdicts = [group.create_task(each.evaluate(envelope["data"])) for each in evaluators]
        return [verdict.result() for verdict in verdicts]


class EdgeEvaluator:
    """Evaluates one edge's condition and transform."""

    def __init__(self, edge: Edge, names: Object, evaluator: Evaluator, root: str) -> None:
        self._edge = edge
        self._names = names
        self._evaluator = evaluator
        self._context = TransformContext(root, names.get("env", {}))

    async def evaluate(self, data: Json) -> Verdict:
        """Return the verdict. A condition or transform that fails is the edge's failure, never true or false."""
        try:
            return Verdict(True, await self._transform(data)) if await self._holds() else DEAD
        except FoxflowError as error:
            where = f"the edge from {self._edge.source!r} to {self._edge.target!r}"
            return Verdict(error=error.failure | {"message": f"{where}: {error.message}"})

    async def _holds(self) -> bool:
        if self._edge.condition is None:
            return True
        condition = Snippet(("condition",), Language.EXPRESSION, self._edge.condition)
        [answer] = await self._evaluator.render([condition], self._names)
        return bool(answer)

    async def _transform(self, data: Json) -> Json:
        if self._edge.transform is None:
            return data
        settings_type = transform_named(self._edge.transform)
        transform = await render_settings(
            self._evaluator, settings_type, self._edge.transform_config or {}, self._names
        )
        return await self._evaluator.transform(transform, data, self._context)
