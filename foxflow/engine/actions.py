"""How each of the scheduler's commands is carried out."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from foxflow.bus.output_bus import OutputBus
from foxflow.engine.names import names_for
from foxflow.engine.scheduler import edges
from foxflow.engine.scheduler.commands import Command, Execute, Finish, Interrupt, Prepare, Publish, Timer
from foxflow.engine.scheduler.scopes import natural_output
from foxflow.engine.scheduler.state import Attempt, Instance
from foxflow.executors.process import stop_attempt
from foxflow.executors.table import KINDS
from foxflow.executors.work import Surroundings, Work
from foxflow.model.envelope import envelope
from foxflow.model.errors import FoxflowError, explain
from foxflow.model.events import Event, Kind
from foxflow.model.language import KeyPath, Language, Snippet
from foxflow.model.outcome import DEAD, Outcome, Verdict, Waiting
from foxflow.model.values import Json, Object
from foxflow.transforms.settings import render_settings

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Ledger:
    attempt: Attempt
    record: Callable[[Event], None]

    @property
    def pushed(self) -> bool:
        return self.attempt.instance.push is not None

    @property
    def cursor(self) -> Json:
        return self.attempt.cursor

    def report(self, progress: Object, cursor: Json) -> None:
        self.record(self.attempt.event(Kind.NODE_PROGRESS, progress, cursor=cursor))


class Actions:
    def __init__(self, run: Surroundings, record: Callable[[Event], None]) -> None:
        self._run = run
        self._record = record
        self._bus = OutputBus(run.evaluator, run.workspace.root)
        self._actions: dict[type, Callable[[Any], Awaitable[Outcome]]] = {
            Prepare: self._prepare,
            Execute: self._execute,
            Interrupt: self._interrupt,
            Publish: self._publish,
            Finish: self._finish,
            Timer: self._sleep,
        }

    async def perform(self, command: Command) -> Outcome:
        """Any failure, a bug included, is an outcome. It ends one node, and never the daemon."""
        try:
            return await self._actions[type(command)](command)
        except Exception as error:
            return _failed(error)

    async def _prepare(self, command: Prepare) -> Outcome:
        instance, policy = command.subject, command.subject.step.policy
        if policy.when is not None and not await self._value(instance, "when", Language.EXPRESSION, policy.when):
            return Outcome(DEAD)
        data = None if policy.input is None else await self._value(instance, "input", Language.VALUE, policy.input)
        return Outcome(Verdict(True, data))

    async def _execute(self, command: Execute) -> Outcome:
        attempt, instance = command.subject, command.subject.instance
        step, kind = instance.step, KINDS[instance.step.kind]
        shape, written = kind.read(step.settings)
        names = self._names(instance, (name for key in written for name in step.reads.get(key, ())))
        ledger = _Ledger(attempt, self._record)
        place = (attempt.id, attempt.keeper, instance.address)
        work = Work(self._run, ledger, *place, instance.data, step.policy, names, step.reads)
        try:
            result = await kind.execute(await render_settings(self._run.evaluator, shape, written, names), work)
            if step.policy.schema is not None and not ledger.pushed and not isinstance(result, Waiting):
                await self._run.evaluator.check(step.policy.schema, result, "the result")
        except Exception as error:
            if attempt.lane == "process":
                await stop_attempt(self._run, attempt.id)
            return _failed(error)._replace(facts=work.facts)
        return Outcome(result, facts=work.facts)

    async def _interrupt(self, command: Interrupt) -> Outcome:
        await self._run.committed()
        await stop_attempt(self._run, command.subject.id)
        return Outcome()

    async def _publish(self, command: Publish) -> Outcome:
        source, reads = command.subject, command.subject.scope.graph.reads
        result = envelope(f"node/{source.step.kind}", edges.offered(source), source.error, at=time.time())
        subscribers = [
            (edge, names_for(reads[edge.id], source.scope, source, result["data"], self._run.env))
            for edge in edges.in_transit(source)
        ]
        return Outcome(await self._bus.publish(result, subscribers))

    async def _finish(self, command: Finish) -> Outcome:
        scope = command.scope
        if scope.run.has_processes:
            await self._run.committed()
            await self._run.keeper.insist("sweep", group=scope.run.id, grace=self._run.config.limits.kill_grace)
        if command.failed:
            return Outcome()
        if scope.graph.output is None:
            return Outcome(natural_output(scope))
        names = names_for(scope.graph.reads.get("output", ()), scope, None, scope.data, self._run.env)
        [output] = await self._run.evaluator.render([Snippet(("output",), Language.VALUE, scope.graph.output)], names)
        return Outcome(output)

    async def _sleep(self, command: Timer) -> Outcome:
        await asyncio.sleep(command.at - time.time())
        return Outcome()

    async def _value(self, instance: Instance, key: str, language: Language, source: Json) -> Json:
        names = self._names(instance, instance.step.reads.get(key, ()))
        [value] = await self._run.evaluator.render([Snippet((key,), language, source)], names)
        return value

    def _names(self, instance: Instance, reads: Iterable[KeyPath]) -> Object:
        return names_for(reads, instance.scope, instance, instance.data, self._run.env)


def _failed(error: Exception) -> Outcome:
    if not isinstance(error, FoxflowError | OSError):
        log.error("an action failed", exc_info=error)
    return Outcome(error=explain(error))
