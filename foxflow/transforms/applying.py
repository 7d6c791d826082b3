"""The jobs of applying transforms."""

import time
from contextlib import suppress

from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, check_limits
from foxflow.transforms.base import Transform, TransformContext

_CHAIN_TIME = 0.02


def apply(transform: Transform, data: Json, context: TransformContext, size: int, depth: int) -> Json:
    return check_limits(transform.apply(data, context), "the transform's result", size=size, depth=depth)


def apply_in_turn(
    transforms: list[Transform], data: Json, context: TransformContext, size: int, depth: int
) -> list[Json]:
    """Each to the last one's result. Gives as many results as are soon done, and stops at a transform that fails."""
    results, until = [], time.monotonic() + _CHAIN_TIME
    with suppress(FoxflowError):
        for transform in transforms:
            results.append(data := apply(transform, data, context, size, depth))
            if time.monotonic() > until:
                break
    return results
