"""The job of rendering settings."""

from foxflow.model.errors import FoxflowError
from foxflow.model.language import KeyPath, Language, Snippet, dotted
from foxflow.model.values import Json, Object, check_limits
from foxflow.transforms.blame import blaming
from foxflow.transforms.templates.compiler import compile_source, language_within


def render(snippets: list[Snippet], names: Object, size: int, depth: int) -> list[Json]:
    return [
        check_limits(_rendered(source, language, path, names), dotted(path) or "the result", size=size, depth=depth)
        for path, language, source in snippets
    ]


def _rendered(source: Json, language: Language, path: KeyPath, names: Object) -> Json:
    """Only the source is walked, never a result, so data is never taken for a template."""
    within = language_within(language)
    if isinstance(source, dict):
        return {key: _rendered(item, within, (*path, key), names) for key, item in source.items()}
    if isinstance(source, list):
        return [_rendered(item, within, (*path, index), names) for index, item in enumerate(source)]
    if not isinstance(source, str):
        return source
    try:
        with blaming("the template"):
            return compile_source(source, language).evaluate(names)
    except FoxflowError as error:
        raise FoxflowError(error.code, f"{dotted(path)}: {error}" if path else error.message) from None
