"""The messages between the pool and its evaluator processes: pickles, each after its length.

A worker sends one reply when it is ready, and then one for each job. Both ends are foxflow's own processes.
"""

import pickle
import struct
from typing import Any, NamedTuple, TypeAlias

from foxflow.model.errors import Failure, FoxflowError

HEADER = struct.Struct("!Q")

Reply: TypeAlias = tuple[Any, Failure | None]


class EvaluatorJob(NamedTuple):
    """A function for an evaluator to call, with its arguments and its limits."""

    function: str
    """`module:name`, so that only a worker imports it, and only one that is asked to."""
    arguments: tuple[Any, ...]
    what: str
    """Names the work in an error."""
    timeout: float
    timeout_setting: str
    memory: int
    umask: int | None = None

    def out_of_memory(self) -> FoxflowError:
        return FoxflowError(
            "ELIMIT", f"{self.what} needs more than the {self.memory:,} bytes of limits.transform_memory"
        )


def frame(message: EvaluatorJob | Reply) -> bytes:
    """Return a message as the bytes to send."""
    payload = pickle.dumps(tuple(message), pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(payload)) + payload
