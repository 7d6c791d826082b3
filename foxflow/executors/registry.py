"""The kinds of node."""

from dataclasses import dataclass
from typing import Any

from foxflow.executors.agents.kind import AgentKind
from foxflow.executors.context import AttemptContext
from foxflow.executors.exec import ExecKind
from foxflow.executors.kind import NodeKind
from foxflow.executors.mcp.kind import McpKind
from foxflow.executors.skills.kind import SkillKind
from foxflow.executors.transform import TransformKind
from foxflow.executors.waiting import EmitKind, GateKind, WaitKind
from foxflow.model.language import has_template
from foxflow.model.outcome import Waiting
from foxflow.model.settings import InvalidSettingError, validation_error
from foxflow.model.values import Json, Object
from foxflow.transforms.settings import render_settings

KINDS: dict[str, NodeKind[Any]] = {
    "agent": AgentKind(),
    "emit": EmitKind(),
    "exec": ExecKind(),
    "gate": GateKind(),
    "mcp": McpKind(),
    "skill": SkillKind(),
    "transform": TransformKind(),
    "wait": WaitKind(),
}


@dataclass(slots=True)
class Performer:
    """One node's. Settings that cannot differ from one attempt to the next are loaded for the first, and kept."""

    kind: str
    written: Object
    _kept: Any = None

    async def perform(self, context: AttemptContext, timeout: float | None = None) -> Json | Waiting:
        """`timeout` bounds the templates of a kind whose time the scheduler does not keep."""
        return await KINDS[self.kind].execute(self._kept or await self._settings(context, timeout), context)

    async def _settings(self, context: AttemptContext, timeout: float | None) -> Any:
        kind = KINDS[self.kind]
        try:
            settings_type, keys = kind.read(self.written)
        except InvalidSettingError as invalid:  # its plug-in has gone since the run began
            raise validation_error([invalid.problem]) from None
        settings = await render_settings(context.run.evaluator, settings_type, keys, context.names, timeout)
        if kind.reuses_settings and not has_template(keys):
            self._kept = settings
        return settings
