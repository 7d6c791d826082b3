"""One edge's condition and transform."""

from foxflow.model.errors import FoxflowError
from foxflow.model.flow import Edge
from foxflow.model.language import Language, Snippet
from foxflow.model.outcome import DEAD, Verdict
from foxflow.model.values import Json, Object
from foxflow.transforms.base import TransformContext
from foxflow.transforms.evaluator import Evaluator
from foxflow.transforms.registry import transform_named
from foxflow.transforms.settings import render_settings


class EdgeEvaluator:
    def __init__(self, edge: Edge, names: Object, evaluator: Evaluator, root: str) -> None:
        self._edge = edge
        self._names = names
        self._evaluator = evaluator
        self._context = TransformContext(root, names.get("env", {}))

    async def evaluate(self, data: Json) -> Verdict:
        """A condition or transform that fails is the edge's failure. It is never taken for true or false."""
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
