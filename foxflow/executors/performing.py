"""From a node's keys as they are written to its result: the same in the daemon and on a worker."""

from foxflow.executors.table import KINDS
from foxflow.executors.work import Work
from foxflow.model.outcome import Waiting
from foxflow.model.settings import Invalid, refusal
from foxflow.model.values import Json, Object
from foxflow.transforms.settings import render_settings


async def perform(kind: str, written: Object, work: Work, timeout: float | None = None) -> Json | Waiting:
    """`timeout` bounds the templates of a kind whose time the scheduler does not keep."""
    try:
        shape, keys = KINDS[kind].read(written)
    except Invalid as invalid:  # its plug-in has gone since the run began
        raise refusal([invalid.problem]) from None
    return await KINDS[kind].execute(await render_settings(work.run.evaluator, shape, keys, work.names, timeout), work)
