"""The job of applying a transform."""

from foxflow.model.values import Json, admit
from foxflow.transforms.base import Context, Transform


def apply(transform: Transform, data: Json, context: Context, size: int, depth: int) -> Json:
    return admit(transform.apply(data, context), "the transform's result", size=size, depth=depth)
