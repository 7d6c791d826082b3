"""Compiling a string in a setting, in whichever syntax it is written."""

from functools import lru_cache

from foxflow.model.errors import FoxflowError
from foxflow.model.language import Language, has_template
from foxflow.transforms.templates.go import interpreter as go
from foxflow.transforms.templates.go.lexer import is_go
from foxflow.transforms.templates.jinja import compiler as jinja
from foxflow.transforms.templates.program import Program


def language_within(language: Language) -> Language:
    """Return the language of the strings inside an array or object. Inside an expression, they are values."""
    return Language.VALUE if language is Language.EXPRESSION else language


def compile_source(source: str, language: Language) -> Program:
    """Return the program of a template or an expression. Text that holds no template gives itself."""
    if language is Language.EXPRESSION or has_template(source):
        return _compile(source, language)
    return Program(lambda names: source, [], typed=False)


@lru_cache(maxsize=2048)
def _compile(source: str, language: Language) -> Program:
    if language is not Language.EXPRESSION:
        compile_template = go.compile_template if is_go(source) else jinja.compile_template
        return compile_template(source, keep_type=language is Language.VALUE)
    if not source.lstrip().startswith(("{{", "{%")):
        return jinja.compile_expression(source)
    program = _compile(source.strip(), Language.VALUE)
    if not program.typed:  # as text, `{{ a }} == 1` would always be true
        raise FoxflowError(
            "EPARSE", "this should be one expression; put the braces around all of it, or leave them out"
        )
    return program
