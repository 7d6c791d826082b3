"""`emit` nodes, which publish their data as an event, and pass it on."""

from dataclasses import dataclass
from typing import Annotated

from foxflow.executors.kind import Kind, Site
from foxflow.executors.work import Work
from foxflow.model.hub import Name
from foxflow.model.language import Language, Settings
from foxflow.model.policy import Policy
from foxflow.model.traits import Traits
from foxflow.model.values import Json, Object


@dataclass(frozen=True)
class Emit(Settings):
    event: Annotated[Name, Language.TEXT]


class EmitKind(Kind[Emit]):
    shapes = (Emit,)

    def is_self_contained(self, config: Object) -> bool:
        return True

    def traits(self, config: Object, policy: Policy, site: Site) -> Traits:
        return Traits("compute", policy.timeout)

    async def execute(self, settings: Emit, work: Work) -> Json:
        run = work.run
        if work.policy.schema is not None:  # the engine's own check would come after the event had left
            await run.evaluator.check(work.policy.schema, work.data, "the payload")
        await run.committed()
        async with run.hubs(run.config.events, run.env) as hub:
            await hub.publish(work.attempt_id, settings.event, work.data, patience=run.config.events.patience)
        return work.data
