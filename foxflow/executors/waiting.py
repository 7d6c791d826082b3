"""`gate` nodes: a question for a person, who answers with `foxflow flow answer`."""

from dataclasses import dataclass
from typing import Annotated

from foxflow.executors.context import AttemptContext
from foxflow.executors.kind import NodeKind, PlanContext
from foxflow.model.hub import EventName
from foxflow.model.language import Language, Settings
from foxflow.model.outcome import Waiting
from foxflow.model.policy import Policy
from foxflow.model.settings import Duration, InvalidSettingError, Problem
from foxflow.model.traits import Traits
from foxflow.model.values import Json, Object, as_text, shortened

_PREVIEW = 4000


@dataclass(frozen=True)
class Gate(Settings):
    prompt: Annotated[str, Language.TEXT] = "Go on?"


class GateKind(NodeKind[Gate]):
    settings_types = (Gate,)

    def is_self_contained(self, config: Object) -> bool:
        return True

    def traits(self, config: Object, policy: Policy, context: PlanContext) -> Traits:
        return Traits("compute", policy.timeout, asks=True)

    async def execute(self, settings: Gate, context: AttemptContext) -> Waiting:
        unseen = context.data not in (None, {}) and not context.prompt_has_data
        preview = shortened(as_text(context.data), _PREVIEW) if unseen else None
        return Waiting("answer", {"prompt": settings.prompt, "schema": context.policy.schema, "preview": preview})


@dataclass(frozen=True)
class Wait(Settings):
    duration: Duration


@dataclass(frozen=True)
class WaitForEvent(Settings):
    event: Annotated[EventName, Language.TEXT]
    match: Annotated[str | None, Language.EXPRESSION] = None


class WaitKind(NodeKind[Wait | WaitForEvent]):
    settings_types = (Wait, WaitForEvent)

    def read(self, config: Object) -> tuple[type[Wait | WaitForEvent], Object]:
        if {"duration", "event"} <= config.keys():
            raise InvalidSettingError(Problem((), "give `duration` or `event`, not both"))
        return WaitForEvent if config.keys() & {"event", "match"} else Wait, config

    def is_self_contained(self, config: Object) -> bool:
        return True

    def traits(self, config: Object, policy: Policy, context: PlanContext) -> Traits:
        return Traits("compute", policy.timeout, listens="event" in config)

    async def execute(self, settings: Wait | WaitForEvent, context: AttemptContext) -> Waiting:
        if isinstance(settings, WaitForEvent):
            return Waiting("event", {"event": settings.event})
        if context.policy.schema is not None:
            await context.run.evaluator.check(context.policy.schema, context.data, "the result")
        return Waiting("time", seconds=settings.duration)


@dataclass(frozen=True)
class Emit(Settings):
    event: Annotated[EventName, Language.TEXT]


class EmitKind(NodeKind[Emit]):
    settings_types = (Emit,)

    def is_self_contained(self, config: Object) -> bool:
        return True

    def traits(self, config: Object, policy: Policy, context: PlanContext) -> Traits:
        return Traits("compute", policy.timeout)

    async def execute(self, settings: Emit, context: AttemptContext) -> Json:
        run = context.run
        if context.policy.schema is not None:  # the engine's own check would come after the event had left
            await run.evaluator.check(context.policy.schema, context.data, "the payload")
        await run.committed()
        async with run.hubs(run.config.events, run.env) as hub:
            await hub.publish(context.attempt_id, settings.event, context.data, patience=run.config.events.patience)
        return context.data
