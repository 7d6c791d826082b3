"""The daemon's way to evaluate anything that a user's data could make slow. All of it happens in the pool."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

from foxflow.model.config import Limits
from foxflow.model.language import Inspection, KeyPath, Language, Snippet, dotted
from foxflow.model.settings import TEMPLATED, load
from foxflow.model.settings import snippets as snippets_of
from foxflow.model.values import Json, Object
from foxflow.transforms.base import Transform, TransformContext
from foxflow.transforms.batches import Batcher
from foxflow.transforms.pool import EvaluatorPool
from foxflow.transforms.wire import EvaluatorJob

S = TypeVar("S")

_RENDER = "foxflow.transforms.rendering:render"
_APPLY = "foxflow.transforms.base:apply_transform"
_APPLY_CHAIN = "foxflow.transforms.base:apply_chain"
_CHECK = "foxflow.transforms.schemas:check"
_INSPECT = "foxflow.transforms.inspecting:inspect"

_INSPECTED_AT_ONCE = 100
_CHAIN_TIMEOUT = 1.0


class Evaluator:
    """Renders, transforms and checks in the pool, under one set of limits.

    Every method raises `ETIMEOUT` or `ELIMIT` past a limit. Time spent waiting for a worker does not count.
    """

    def __init__(self, pool: EvaluatorPool, limits: Limits, umask: int | None = None) -> None:
        self._pool = pool
        self._umask = umask
        self._batcher = Batcher(pool.run)
        self._timeout = limits.transform_timeout
        # Plain integers, because unpickling a `ByteSize` would import pydantic into the worker.
        self._memory = int(limits.transform_memory)
        self._bounds = (int(limits.value_size), limits.value_depth)

    async def render(self, snippets: Sequence[Snippet], names: Object, timeout: float | None = None) -> list[Json]:
        """Return the value of each template or expression. An `EPARSE` begins with the path of the setting."""
        if not snippets:
            return []
        what = "rendering " + ", ".join(dotted(snippet.path) or "a template" for snippet in snippets[:5])
        values: list[Json] = await self._run(_RENDER, (list(snippets), names, *self._bounds), what, timeout)
        return values

    async def transform(
        self, transform: Transform, data: Json, context: TransformContext, timeout: float | None = None
    ) -> Json:
        """Apply a transform whose settings are rendered, and return its result."""
        arguments = (transform, data, context.root, dict(context.env), *self._bounds)
        return await self._run(_APPLY, arguments, "the transform", timeout, pure=transform.pure)

    async def transform_quickly(self, transforms: list[Transform], data: Json, root: str) -> list[Json]:
        """Return the first few results of a chain of pure transforms that read no variable."""
        arguments, timeout = (transforms, data, root, *self._bounds), min(self._timeout, _CHAIN_TIMEOUT)
        results: list[Json] = await self._run(_APPLY_CHAIN, arguments, "a chain of transforms", timeout)
        return results

    async def check(self, schema: Json, value: Json, what: str) -> None:
        """Raise `ESCHEMA`, with each path at fault, unless the value fits the schema."""
        await self._run(_CHECK, (schema, value, what), f"checking {what} against its schema")

    async def call(self, function: str, arguments: tuple[Any, ...], what: str) -> Any:
        """Call a pure `module:function`, such as one whose imports the daemon should not have to hold."""
        return await self._run(function, arguments, what)

    async def inspect(self, snippets: Sequence[Snippet]) -> list[Inspection]:
        """Return the faults of each snippet, and the names that it reads. Nothing is evaluated."""
        keys = [(snippet.language, json.dumps(snippet.source)) for snippet in snippets]
        distinct = list(dict(zip(keys, snippets, strict=True)).items())
        inspections: dict[tuple[Language, str], Inspection] = {}
        for start in range(0, len(distinct), _INSPECTED_AT_ONCE):
            chunk = dict(distinct[start : start + _INSPECTED_AT_ONCE])
            sources = [(snippet.language, snippet.source) for snippet in chunk.values()]
            # A limit that was lowered for the sake of transforms must not make a valid flow invalid.
            timeout = max(self._timeout, Limits.transform_timeout)
            job = EvaluatorJob(
                _INSPECT, (sources,), "reading the settings", timeout, "limits.transform_timeout", self._memory
            )
            inspections.update(zip(chunk, await self._pool.run(job), strict=True))
        return [_with_prefix(snippet.path, inspections[key]) for snippet, key in zip(snippets, keys, strict=True)]

    async def _run(
        self, function: str, arguments: tuple[Any, ...], what: str, timeout: float | None = None, *, pure: bool = True
    ) -> Any:
        seconds, setting = (self._timeout, "limits.transform_timeout") if timeout is None else (timeout, "its timeout")
        job = EvaluatorJob(function, arguments, what, seconds, setting, self._memory, self._umask)
        return await (self._batcher.run(job) if pure else self._pool.run(job))


async def render_settings(
    evaluator: Evaluator, settings_type: type[S], written: Object, names: Object, timeout: float | None = None
) -> S:
    """Render the templates in settings as they are written, and load the result as `settings_type`."""
    templates = [snippet for snippet in snippets_of(settings_type, written) if snippet.language in TEMPLATED]
    if not templates:
        return load(settings_type, written)
    rendered = await evaluator.render(templates, names, timeout)
    return load(
        settings_type, written | {str(each.path[0]): value for each, value in zip(templates, rendered, strict=True)}
    )


def _with_prefix(path: KeyPath, inspection: Inspection) -> Inspection:
    return Inspection(
        [((*path, *at), message) for at, message in inspection.faults],
        [reference._replace(at=(*path, *reference.at)) for reference in inspection.references],
    )
