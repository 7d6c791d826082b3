"""`split_lines`: text as an array of lines."""

from dataclasses import dataclass
from typing import Annotated

from foxflow.model.language import Language
from foxflow.model.values import Json, as_text
from foxflow.transforms.base import Transform, TransformContext


@dataclass(frozen=True)
class SplitLines(Transform):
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
