"""The environment that every Jinja template runs in."""

from typing import Any

from jinja2 import Undefined, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import missing

from foxflow.transforms.templates.jinja.filters import FILTERS, TESTS, Missing, to_text

FIELD = "_field"
"""The filter that `a.b` and `a[b]` are compiled to."""


class _Names(Context):
    def resolve_or_missing(self, key: str) -> Any:
        value = super().resolve_or_missing(key)
        if value is missing:
            return Missing.within("", dict.fromkeys(self.parent.keys() - self.environment.globals.keys()), key)
        return value


@pass_context  # which also stops Jinja from evaluating constants while it compiles
def _finalize(context: Context, value: Any) -> str:
    return to_text(value)


class _Sandbox(ImmutableSandboxedEnvironment):
    context_class = _Names

    def __init__(self) -> None:
        super().__init__(undefined=Missing, finalize=_finalize, keep_trailing_newline=True, optimized=False)
        self.filters = FILTERS | {FIELD: self.getitem}
        self.tests = TESTS
        del self.globals["lipsum"]

    def getitem(self, obj: Any, argument: Any, owner: str = "(…)") -> Any:
        """Look up a field. That of a JSON value is never an attribute, and that of a missing one is missing."""
        if isinstance(obj, Undefined):
            return obj
        if isinstance(argument, Undefined):
            return argument
        if obj is not None and not isinstance(obj, dict | list | str | int | float):
            return super().getitem(obj, argument)  # `loop`, a namespace, a group
        try:
            return obj[argument]  # type: ignore[index]
        except (LookupError, TypeError):
            return Missing.within(owner, obj, argument)


SANDBOX = _Sandbox()
