"""From a node's keys as they are written to its result: the same in the daemon and on a worker."""

from dataclasses import dataclass
from typing import Any

from foxflow.executors.table import KINDS
from foxflow.executors.work import Work
from foxflow.model.language import has_template
from foxflow.model.outcome import Waiting
from foxflow.model.settings import Invalid, refusal
from foxflow.model.values import Json, Object
from foxflow.transforms.settings import render_settings


@dataclass(slots=True)
class Performer:
    """One node's. Settings that cannot differ from one attempt to the next are loaded for the first, and kept."""

    kind: str
    written: Object
    _kept: Any = None

    async def perform(self, work: Work, timeout: float | None = None) -> Json | Waiting:
        """`timeout` bounds the templates of a kind whose time the scheduler does not keep."""
        return await KINDS[self.kind].execute(self._kept or await self._settings(work, timeout), work)

    async def _settings(self, work: Work, timeout: float | None) -> Any:
        kind = KINDS[self.kind]
        try:
            shape, keys = kind.read(self.written)
        except Invalid as invalid:  # its plug-in has gone since the run began
            raise refusal([invalid.problem]) from None
        settings = await render_settings(work.run.evaluator, shape, keys, work.names, timeout)
        if kind.reuses_settings and not has_template(keys):
            self._kept = settings
        return settings
