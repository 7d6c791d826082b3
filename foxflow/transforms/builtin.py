"""The small built-in transforms. `jq_filter` and `file_write` have modules of their own."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.language import Language
from foxflow.model.values import Json, as_text
from foxflow.transforms.base import Transform, TransformContext
from foxflow.transforms.wording import describe_type, excerpt


@dataclass(frozen=True)
class Passthrough(Transform):
    """`passthrough`: the data, unchanged."""

    def apply(self, data: Json, context: TransformContext) -> Json:
        return data


@dataclass(frozen=True)
class Template(Transform):
    """`template`: text made from the data. It is rendered like any other setting, before it gets here."""

    template: Annotated[str, Language.TEXT]

    def apply(self, data: Json, context: TransformContext) -> Json:
        return self.template


@dataclass(frozen=True)
class SplitLines(Transform):
    """`split_lines`: text as an array of lines."""

    delimiter: Annotated[str, Language.TEXT] = "\n"

    def __post_init__(self) -> None:
        if not self.delimiter:
            raise ValueError("delimiter is empty; leave it out to split at line ends")

    def apply(self, data: Json, context: TransformContext) -> Json:
        text = as_text(data)
        if self.delimiter == "\n":
            text = text.replace("\r\n", "\n")
        lines = text.split(self.delimiter)
        return lines if lines[-1] else lines[:-1]


@dataclass(frozen=True)
class MapFields(Transform):
    """`map_fields`: an object with some of its fields renamed."""

    mapping: Annotated[dict[str, str], Language.LITERAL]

    def __post_init__(self) -> None:
        for name, count in Counter(self.mapping.values()).items():
            if count > 1:
                raise ValueError(f"mapping gives {count} fields the name {name!r}; each needs its own")

    def apply(self, data: Json, context: TransformContext) -> Json:
        """Rename the fields in their places. A renamed one replaces a field that already had the name."""
        if not isinstance(data, dict):
            raise FoxflowError(
                "EPARSE", f"map_fields needs an object, and the data is {describe_type(data)}: {excerpt(data)}"
            )
        replaced = {new for old, new in self.mapping.items() if old in data} - self.mapping.keys()
        return {self.mapping.get(name, name): value for name, value in data.items() if name not in replaced}


@dataclass(frozen=True)
class RegexExtract(Transform):
    """`regex_extract`: what a regular expression matches in the data."""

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
