"""`jq_filter`: the data through a jq program."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

import jq

from foxflow.model.errors import FoxflowError
from foxflow.model.language import Language
from foxflow.model.values import Json, shortened
from foxflow.transforms.base import Transform, TransformContext

# Left to itself, the library reads this process's environment, takes `halt_error` for success, and hands numbers back
# through doubles. So the environment comes in beside the data, and results leave as JSON text. A pipe binds loosest,
# so the filter needs no parentheses, which a stray one of its own could pair with. The second newline ends even a
# comment that is continued with a backslash.
_WRAPPER = (
    "def _as_json: tojson; def halt_error: error; def halt_error($status): error; "
    ".[1] as $ENV | def env: $ENV; .[0] | {filter}\n\n| _as_json"
)


@dataclass(frozen=True)
class JqFilter(Transform):
    filter: Annotated[str, Language.JQ]
    all: bool = False

    def apply(self, data: Json, context: TransformContext) -> Json:
        program = compile_filter(self.filter)
        try:
            results = [json.loads(text) for text in program.input_text(json.dumps([data, dict(context.env)]))]
        except (json.JSONDecodeError, RecursionError):  # jq prints a note in place of whatever is too deep for it
            raise FoxflowError("ELIMIT", "the result is nested more deeply than limits.value_depth allows") from None
        except ValueError as error:
            cause = shortened(str(error), 2000)
            raise FoxflowError("EPARSE", f"the filter {shortened(self.filter, 80)!r} failed: {cause}") from None
        if self.all or len(results) > 1:
            return results
        return results[0] if results else None


@lru_cache(maxsize=1024)
def compile_filter(source: str) -> Any:
    """Return the compiled program of a filter, or raise `EPARSE`."""
    if "\0" in source:  # jq would stop reading there
        raise FoxflowError("EPARSE", "not a valid jq filter: it holds a NUL character")
    try:
        return jq.compile(_WRAPPER.format(filter=source))
    except ValueError:
        raise FoxflowError("EPARSE", f"not a valid jq filter: {_syntax_error(source)}") from None


def reads_env(source: str) -> bool:
    """Whether a filter may read the environment. It errs toward yes, as for the word inside a string."""
    return re.search(r"\$\s*ENV\b|(?<![.\w$])env\b", source) is not None


def _syntax_error(source: str) -> str:
    """Return what jq says of the filter without the wrapper, so that lines and columns are the author's."""
    try:
        jq.compile(source)
    except ValueError as error:
        first = str(error).partition("\n")[0]
        return first.removeprefix("jq: error: ").replace("<top-level>, ", "").removesuffix(":")
    return "it must be an expression, without module, import or include"
