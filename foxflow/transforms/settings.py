"""From settings as they are written to settings as they are used."""

from typing import TypeVar

from foxflow.model.settings import TEMPLATED, load, snippets
from foxflow.model.values import Object
from foxflow.transforms.evaluator import Evaluator

S = TypeVar("S")


async def render_settings(
    evaluator: Evaluator, settings_type: type[S], written: Object, names: Object, timeout: float | None = None
) -> S:
    templates = [snippet for snippet in snippets(settings_type, written) if snippet.language in TEMPLATED]
    rendered = await evaluator.render(templates, names, timeout)
    return load(
        settings_type, written | {str(each.path[0]): value for each, value in zip(templates, rendered, strict=True)}
    )
