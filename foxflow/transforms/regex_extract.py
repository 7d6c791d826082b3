"""`regex_extract`: what a regular expression matches in the data."""

import re
from dataclasses import dataclass
from typing import Annotated

from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.language import Language
from foxflow.model.values import Json, as_text
from foxflow.transforms.base import Transform, TransformContext
from foxflow.transforms.wording import excerpt


@dataclass(frozen=True)
class RegexExtract(Transform):
    pattern: Annotated[str, Language.REGEX]
    group: int | str = 0
    all: bool = False

    def apply(self, data: Json, context: TransformContext) -> Json:
        pattern, text = compile_pattern(self.pattern), as_text(data)
        group = self._group_in(pattern)
        if self.all:
            return [match[group] for match in pattern.finditer(text)]
        if match := pattern.search(text):
            return match[group]
        raise FoxflowError("EPARSE", f"the pattern {self.pattern!r} has no match in {excerpt(text, 200)}")

    def _group_in(self, pattern: re.Pattern[str]) -> int:
        groups = {str(number): number for number in range(pattern.groups + 1)} | dict(pattern.groupindex)
        if (name := str(self.group)) not in groups:
            raise FoxflowError("EPARSE", f"the pattern has no group {self.group!r}{suggest(name, groups)}")
        return groups[name]


def compile_pattern(source: str) -> re.Pattern[str]:
    try:
        return re.compile(source)
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise FoxflowError("EPARSE", f"not a valid regular expression: {error}") from None
