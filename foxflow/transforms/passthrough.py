"""`passthrough`: the data, unchanged."""

from dataclasses import dataclass

from foxflow.model.values import Json
from foxflow.transforms.base import Transform, TransformContext


@dataclass(frozen=True)
class Passthrough(Transform):
    def apply(self, data: Json, context: TransformContext) -> Json:
        return data
