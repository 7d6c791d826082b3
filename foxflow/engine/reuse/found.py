"""A result that was not worked out here."""

from dataclasses import dataclass

from foxflow.model.attempt import Session
from foxflow.model.errors import Failure
from foxflow.model.outcome import Outcome
from foxflow.model.usage import Usage
from foxflow.model.values import Json, Object
from foxflow.model.waits import Answer


@dataclass(frozen=True)
class Found:
    source: Object
    """`by` says how it was found. `run_id` and `node` say where the work was really done, if anywhere."""
    value: Json = None
    error: Failure | None = None
    fresh: bool = True
    """To a fork, it is as if the node had run again."""
    saved: Usage | None = None
    answer: Answer | None = None
    session: Session | None = None

    def outcome(self) -> Outcome:
        facts: Object = {"source": self.source, "fresh": self.fresh}
        if self.saved:
            facts["saved"] = self.saved._asdict()
        if self.answer:
            facts["answer"] = {"approved": self.answer.approved, "comment": self.answer.comment}
        if self.session:
            facts["session"] = self.session._replace(id=None)._asdict()  # the CLI's own has gone on since
        return Outcome(self.value, self.error, facts)
