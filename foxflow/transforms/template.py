"""`template`: text made from the data. It is rendered like any other setting, before it gets here."""

from dataclasses import dataclass
from typing import Annotated

from foxflow.model.language import Language
from foxflow.model.values import Json
from foxflow.transforms.base import Transform, TransformContext


@dataclass(frozen=True)
class Template(Transform):
    template: Annotated[str, Language.TEXT]

    def apply(self, data: Json, context: TransformContext) -> Json:
        return self.template
