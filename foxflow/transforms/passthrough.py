"""`passthrough`: the data, unchanged."""

from dataclasses import dataclass

from foxflow.model.values import Json
from foxflow.transforms.base import Context, Transform


@dataclass(frozen=True)
class Passthrough(Transform):
    def apply(self, data: Json, context: Context) -> Json:
        return data
