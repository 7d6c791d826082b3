"""`wait` nodes, which pass their data on after a while, or give the payload of an event."""

from dataclasses import dataclass
from typing import Annotated

from foxflow.executors.kind import Kind, Site
from foxflow.executors.work import Work
from foxflow.model.hub import Name
from foxflow.model.language import Language, Settings
from foxflow.model.outcome import Waiting
from foxflow.model.policy import Policy
from foxflow.model.settings import Duration, Invalid, Problem
from foxflow.model.traits import Traits
from foxflow.model.values import Object


@dataclass(frozen=True)
class Wait(Settings):
    duration: Duration


@dataclass(frozen=True)
class WaitForEvent(Settings):
    event: Annotated[Name, Language.TEXT]
    match: Annotated[str | None, Language.EXPRESSION] = None


class WaitKind(Kind[Wait | WaitForEvent]):
    shapes = (Wait, WaitForEvent)

    def read(self, config: Object) -> tuple[type[Wait | WaitForEvent], Object]:
        if {"duration", "event"} <= config.keys():
            raise Invalid(Problem((), "give `duration` or `event`, not both"))
        return WaitForEvent if config.keys() & {"event", "match"} else Wait, config

    def is_self_contained(self, config: Object) -> bool:
        return True

    def traits(self, config: Object, policy: Policy, site: Site) -> Traits:
        return Traits("compute", policy.timeout, listens="event" in config)

    async def execute(self, settings: Wait | WaitForEvent, work: Work) -> Waiting:
        if isinstance(settings, WaitForEvent):
            return Waiting("event", {"event": settings.event})
        if work.policy.schema is not None:
            await work.run.evaluator.check(work.policy.schema, work.data, "the result")
        return Waiting("time", seconds=settings.duration)
