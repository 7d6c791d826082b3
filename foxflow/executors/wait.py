"""`wait` nodes, which pass their data on after a while."""

from dataclasses import dataclass

from foxflow.executors.kind import Kind, Site
from foxflow.executors.work import Work
from foxflow.model.language import Settings
from foxflow.model.outcome import Waiting
from foxflow.model.policy import Policy
from foxflow.model.settings import Duration
from foxflow.model.traits import Traits
from foxflow.model.values import Object


@dataclass(frozen=True)
class Wait(Settings):
    duration: Duration


class WaitKind(Kind[Wait]):
    shapes = (Wait,)

    def is_self_contained(self, config: Object) -> bool:
        return True

    def traits(self, config: Object, policy: Policy, site: Site) -> Traits:
        return Traits("compute", policy.timeout)

    async def execute(self, settings: Wait, work: Work) -> Waiting:
        if work.policy.schema is not None:
            await work.run.evaluator.check(work.policy.schema, work.data, "the result")
        return Waiting("time", seconds=settings.duration)
