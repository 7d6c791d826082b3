"""Telling an author's mistakes from foxflow's."""

from collections.abc import Iterator
from contextlib import contextmanager

from foxflow.model.errors import FoxflowError
from foxflow.model.values import shortened


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Templates and schemas are their author's code, so whatever they raise, a division by zero say, is `EPARSE`."""
    try:
        yield
    except (FoxflowError, MemoryError):
        raise
    except RecursionError:
        raise FoxflowError("EPARSE", f"{culprit} nests or recurses too deeply") from None
    except Exception as error:
        cause = shortened(str(error).partition("\n")[0] or type(error).__name__, 500)
        raise FoxflowError("EPARSE", f"{culprit} failed: {cause}") from None
