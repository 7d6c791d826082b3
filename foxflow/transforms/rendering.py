"""The evaluator job that renders settings."""

from foxflow.model.errors import FoxflowError
from foxflow.model.language import KeyPath, Language, Snippet, dotted
from foxflow.model.values import Json, Object, check_limits
from foxflow.transforms.templates.compiler import compile_source, language_within
from foxflow.transforms.templates.go.lexer import is_go
from foxflow.transforms.wording import as_parse_error


def render(snippets: list[Snippet], names: Object, size: int, depth: int) -> list[Json]:
    """Return the value of each snippet, checked against the limits on size and depth."""
    return [
        check_limits(_render(source, language, path, names), dotted(path) or "the result", size=size, depth=depth)
        for path, language, source in snippets
    ]


def evaluate_for_each(snippets: list[Snippet], names: Object, items: list[Json], name: str) -> list[list[Json]]:
    """Return each expression's value for each item, which it sees as `item` and under `name`.

    The first expression needs a value. What another reads may be missing from some items, and then gives null.
    """
    each = [names | {"item": item, "index": index, name: item} for index, item in enumerate(items)]
    columns = []
    for position, (path, language, source) in enumerate(snippets):
        bare = source.strip().removeprefix("{{").removesuffix("}}")
        lenient = f"({bare}) | default(none)" if position and not is_go(source) else source
        columns.append([_render(lenient, language, path, own) for own in each])
        if len(each) > 1 and all(value is None for value in columns[-1]):
            _render(source, language, path, each[0])  # what no item has is a mistake
    return columns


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
