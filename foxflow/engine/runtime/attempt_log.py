"""An attempt's view of the journal."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from foxflow.engine.runtime.push import push
from foxflow.engine.scheduler.state import Attempt
from foxflow.model.attempt import Progress, PushReceipt, Session
from foxflow.model.errors import FoxflowError
from foxflow.model.events import Event, EventType
from foxflow.model.language import Language, Snippet, dotted
from foxflow.model.usage import Usage
from foxflow.model.values import Json
from foxflow.model.waits import Answer, Question
from foxflow.transforms.evaluator import Evaluator


@dataclass(slots=True)
class JournalAttemptLog:
    attempt: Attempt
    evaluator: Evaluator
    record: Callable[[Event], None]
    committed_beyond: Callable[[int], Awaitable[None]]

    @property
    def cursor(self) -> Json:
        return self.attempt.cursor

    @property
    def session(self) -> Session | None:
        return self.attempt.session

    @property
    def has_pushed(self) -> bool:
        return self.attempt.pushed_at is not None

    def report(self, progress: Progress, cursor: Json) -> None:
        self.record(self.attempt.event(EventType.NODE_PROGRESS, progress, cursor=cursor))

    def end_turn(self, turns: int) -> bool:
        attempt, pushed = self.attempt, self.attempt.instance.push is not None
        is_last = pushed and not attempt.instance.step.traits.verifies
        if turns not in attempt.turns and not is_last:
            self.record(attempt.event(EventType.ATTEMPT_TURNED, turns=turns, pushed=pushed))
        return attempt.turns.get(turns, pushed)

    def spend(self, turn: int, agent: str, model: str | None, usage: Usage) -> None:
        known = self.attempt.spent.get(turn, Usage())
        if usage != known and usage.tokens >= known.tokens:  # after a crash, a turn is read again from its start
            self.record(
                self.attempt.event(EventType.ATTEMPT_SPENT, turn=turn, agent=agent, model=model, usage=usage._asdict())
            )

    async def push(self, value: Json) -> PushReceipt:
        instance = self.attempt.instance
        return await push(instance.scope.run, instance.address, self.attempt.id, value, self.evaluator, self.record)

    async def ask(self, key: str, question: Question) -> Answer:
        attempt, run = self.attempt, self.attempt.instance.scope.run
        if key not in attempt.answers and not self._is_asking(key):
            question = await self._admitted(question)
            if attempt.inquiry or attempt.halt or attempt.instance.ended:
                raise FoxflowError("ESTATE", "the attempt is ending, or has another question open")
            self.record(attempt.event(EventType.NODE_WAITING, question, on="answer", key=key))
        while key not in attempt.answers:
            await self.committed_beyond(run.seq)
        await self.committed_beyond(run.seq - 1)
        return attempt.answers[key]

    def withdraw(self, key: str) -> None:
        if self._is_asking(key):
            self.record(self.attempt.event(EventType.ATTEMPT_WITHDREW, key=key))

    def _is_asking(self, key: str) -> bool:
        return self.attempt.inquiry is not None and self.attempt.inquiry.key == key

    async def _admitted(self, question: Question) -> Question:
        """In the shape of a gate's, and as sound: a gate's was checked with its flow."""
        question = self.attempt.instance.scope.run.plan.config.limits.check(question, "the question")
        prompt, schema = question.get("prompt"), question.get("schema")
        if not isinstance(prompt, str):
            raise FoxflowError("EARG", "the prompt of a question should be text")
        if schema is not None:
            [reading] = await self.evaluator.inspect([Snippet(("schema",), Language.SCHEMA, schema)])
            if reading.faults:
                raise FoxflowError("EPARSE", "; ".join(f"{dotted(path)}: {fault}" for path, fault in reading.faults))
        return {"prompt": prompt, "schema": schema, "preview": None}
