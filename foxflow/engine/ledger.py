"""An attempt's view of the journal."""

from collections.abc import Callable
from dataclasses import dataclass

from foxflow.engine.pushing import push
from foxflow.engine.scheduler.state import Attempt
from foxflow.model.events import Event, Kind
from foxflow.model.session import Session
from foxflow.model.usage import Usage
from foxflow.model.values import Json, Object
from foxflow.transforms.evaluator import Evaluator


@dataclass(slots=True)
class AttemptLedger:
    attempt: Attempt
    evaluator: Evaluator
    record: Callable[[Event], None]

    @property
    def cursor(self) -> Json:
        return self.attempt.cursor

    @property
    def session(self) -> Session | None:
        return self.attempt.session

    @property
    def has_pushed(self) -> bool:
        return self.attempt.pushed_at is not None

    def report(self, progress: Object, cursor: Json) -> None:
        self.record(self.attempt.event(Kind.NODE_PROGRESS, progress, cursor=cursor))

    def end_turn(self, turns: int) -> bool:
        attempt, pushed = self.attempt, self.attempt.instance.push is not None
        is_last = pushed and not attempt.instance.step.traits.verifies
        if turns not in attempt.turns and not is_last:
            self.record(attempt.event(Kind.ATTEMPT_TURNED, turns=turns, pushed=pushed))
        return attempt.turns.get(turns, pushed)

    def spend(self, turn: int, agent: str, model: str | None, usage: Usage) -> None:
        known = self.attempt.spent.get(turn, Usage())
        if usage != known and usage.tokens >= known.tokens:  # after a crash, a turn is read again from its start
            self.record(
                self.attempt.event(Kind.ATTEMPT_SPENT, turn=turn, agent=agent, model=model, usage=usage._asdict())
            )

    async def push(self, value: Json) -> Object:
        instance = self.attempt.instance
        return await push(instance.scope.run, instance.address, self.attempt.id, value, self.evaluator, self.record)
