"""`gate` nodes: a question for a person, who answers with `foxflow flow answer`."""

from dataclasses import dataclass
from typing import Annotated

from foxflow.executors.kind import Kind, Site
from foxflow.executors.work import Work
from foxflow.model.language import Language, Settings
from foxflow.model.outcome import Waiting
from foxflow.model.policy import Policy
from foxflow.model.traits import Traits
from foxflow.model.values import Object, as_text, shortened

_PREVIEW = 4000


@dataclass(frozen=True)
class Gate(Settings):
    prompt: Annotated[str, Language.TEXT] = "Go on?"


class GateKind(Kind[Gate]):
    shapes = (Gate,)

    def is_self_contained(self, config: Object) -> bool:
        return True

    def traits(self, config: Object, policy: Policy, site: Site) -> Traits:
        return Traits("compute", policy.timeout, asks=True)

    async def execute(self, settings: Gate, work: Work) -> Waiting:
        unseen = work.data not in (None, {}) and not work.prompt_has_data
        preview = shortened(as_text(work.data), _PREVIEW) if unseen else None
        return Waiting("answer", {"prompt": settings.prompt, "schema": work.policy.schema, "preview": preview})
