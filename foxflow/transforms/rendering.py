"""The evaluator job that renders settings."""

from foxflow.model.errors import FoxflowError
from foxflow.model.language import KeyPath, Language, Snippet, dotted
from foxflow.model.values import Json, Object, check_limits
from foxflow.transforms.templates.compiler import compile_source, language_within
from foxflow.transforms.wording import as_parse_error


def render(snippets: list[Snippet], names: Object, size: int, depth: int) -> list[Json]:
    """Return the value of each snippet, checked against the limits on size and depth."""
    return [
        check_limits(_render(source, language, path, names), dotted(path) or "the result", size=size, depth=depth)
        for path, language, source in snippets
    ]


def _render(source: Json, language: Language, path: KeyPath, names: Object) -> Json:
    """Render each string in a source. A result is never walked, so data is never taken for a template."""
    within = language_within(language)
    if isinstance(source, dict):
        return {key: _render(item, within, (*path, key), names) for key, item in source.items()}
    if isinstance(source, list):
        return [_render(item, within, (*path, index), names) for index, item in enumerate(source)]
    if not isinstance(source, str):
        return source
    try:
        with as_parse_error("the template"):
            return compile_source(source, language).evaluate(names)
    except FoxflowError as error:
        raise FoxflowError(error.code, f"{dotted(path)}: {error}" if path else error.message) from None
