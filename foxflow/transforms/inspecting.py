"""The evaluator job that checks settings without evaluating them. Each library is imported when first needed."""

from collections.abc import Iterator

from foxflow.model.errors import FoxflowError
from foxflow.model.language import Inspection, KeyPath, Language, Reference
from foxflow.model.values import Json
from foxflow.transforms.builtin import compile_pattern
from foxflow.transforms.jq_filter import compile_filter, reads_env
from foxflow.transforms.wording import as_parse_error


def inspect(sources: list[tuple[Language, Json]]) -> list[Inspection]:
    """Return each source's faults and references. Their paths begin at that source."""
    return [_inspect(language, source) for language, source in sources]


def _inspect(language: Language, source: Json) -> Inspection:
    match language:
        case Language.LITERAL:
            return Inspection([], [])
        case Language.SCHEMA:
            from foxflow.transforms.schemas import faults

            return Inspection(faults(source), [])
        case Language.JQ | Language.REGEX:
            return _inspect_program(language, source)
        case _:
            return _inspect_templates(language, source)


def _inspect_program(language: Language, source: Json) -> Inspection:
    if not isinstance(source, str | int | float):
        return Inspection([], [])  # a setting of the wrong type is for the check of settings to report
    text = str(source)
    try:
        (compile_filter if language is Language.JQ else compile_pattern)(text)
    except FoxflowError as error:
        return Inspection([((), error.message)], [])
    return Inspection(
        [], [Reference((), ("env",), guarded=False)] if language is Language.JQ and reads_env(text) else []
    )


def _inspect_templates(language: Language, source: Json) -> Inspection:
    from foxflow.transforms.templates.compiler import compile_source, language_within
    from foxflow.transforms.templates.quoted_code import quoted_code_problem

    inspection = Inspection([], [])
    for path, text in _strings(source, ()):
        if problem := quoted_code_problem(text):
            inspection.faults.append((path, problem))
            continue
        try:
            with as_parse_error("the template"):
                program = compile_source(text, language_within(language) if path else language)
        except FoxflowError as error:
            inspection.faults.append((path, error.message))
        else:
            inspection.references.extend(reference._replace(at=path) for reference in program.references)
    return inspection


def _strings(source: Json, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(source, str):
        yield path, source
    elif isinstance(source, dict | list):
        for key, item in source.items() if isinstance(source, dict) else enumerate(source):
            yield from _strings(item, (*path, key))
