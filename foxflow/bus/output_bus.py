"""Fans a node's envelope out to the evaluators of its edges.

The bus sees a result as soon as it is appended to the journal. Edges are pure, so they need not wait for the disk.
"""

import asyncio
from collections.abc import Iterable

from foxflow.bus.edge_evaluator import EdgeEvaluator
from foxflow.model.envelope import Envelope
from foxflow.model.flow import Edge
from foxflow.model.outcome import Verdict
from foxflow.model.values import Object
from foxflow.transforms.evaluator import Evaluator


class OutputBus:
    def __init__(self, evaluator: Evaluator, root: str) -> None:
        self._evaluator = evaluator
        self._root = root

    async def publish(self, envelope: Envelope, edges: Iterable[tuple[Edge, Object]]) -> list[Verdict]:
        """A verdict for each edge, in order. Each comes with the names that its expressions read."""
        evaluators = [EdgeEvaluator(edge, names, self._evaluator, self._root) for edge, names in edges]
        async with asyncio.TaskGroup() as group:
            verdicts = [group.create_task(each.evaluate(envelope["data"])) for each in evaluators]
        return [verdict.result() for verdict in verdicts]
