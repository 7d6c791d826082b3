"""How each of the scheduler's commands is carried out."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import asdict
from typing import Any

from foxflow.bus.output_bus import OutputBus
from foxflow.cluster.dispatcher import Dispatcher
from foxflow.engine.planning import inputs
from foxflow.engine.reuse.resolver import ResultResolver
from foxflow.engine.runtime.attempt_log import JournalAttemptLog
from foxflow.engine.runtime.hooks import HookRunner
from foxflow.engine.runtime.listener import listen
from foxflow.engine.runtime.prefetch import TransformPrefetcher
from foxflow.engine.scheduler import edges
from foxflow.engine.scheduler.commands import (
    Collect,
    Command,
    EvaluateUntil,
    Execute,
    Expand,
    Finish,
    Interrupt,
    Listen,
    LookUpResult,
    Prepare,
    Publish,
    RunHook,
    StopAfterPush,
    Timer,
)
from foxflow.engine.scheduler.scopes import natural_output
from foxflow.engine.scheduler.state import Attempt, Instance, Layer, Scope
from foxflow.engine.template_context import template_context
from foxflow.executors.context import AttemptContext, RunContext
from foxflow.executors.process import stop_attempt
from foxflow.executors.registry import execute_node
from foxflow.executors.worktree import commit_worktree, open_worktree
from foxflow.model.envelope import envelope
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.language import Language, Snippet
from foxflow.model.outcome import DEAD, Outcome, Verdict
from foxflow.model.policy import Policy, WorktreeSettings
from foxflow.model.settings import languages
from foxflow.model.values import Json, Object
from foxflow.model.waits import Wait
from foxflow.transforms.settings import render_settings

log = logging.getLogger(__name__)

_POLICY_KEYS = frozenset(languages(Policy))


class CommandExecutor:
    def __init__(
        self, run: RunContext, ledger_of: Callable[[Attempt], JournalAttemptLog], recaller: ResultResolver
    ) -> None:
        self._run = run
        self._ledger_of = ledger_of
        self._recaller = recaller
        self._hooking = HookRunner(run)
        self._dispatcher = Dispatcher(run)
        self._foresight = TransformPrefetcher(run.evaluator, run.workspace.root)
        self._bus = OutputBus(run.evaluator, run.workspace.root)
        self._actions: dict[type, Callable[[Any], Awaitable[Outcome]]] = {
            Prepare: self._prepare,
            LookUpResult: lambda command: recaller.recall(command.subject),
            RunHook: lambda command: self._hooking.run(command.subject),
            Expand: self._expand,
            EvaluateUntil: self._judge,
            Collect: self._collect,
            Execute: self._execute,
            Listen: lambda command: listen(command.subject, run),
            Interrupt: self._interrupt,
            StopAfterPush: self._dismiss,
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
        when, data = (
            Snippet(("when",), Language.EXPRESSION, policy.when),
            Snippet(("input",), Language.VALUE, policy.input),
        )
        if policy.when is not None and not await self._value(instance, when, instance.data):
            return Outcome(DEAD)
        return Outcome(Verdict(True, await self._value(instance, data, instance.data)))

    async def _expand(self, command: Expand) -> Outcome:
        instance, policy = command.instance, command.instance.step.policy
        if instance.layer is Layer.ITEMS and policy.for_each:
            return Outcome(await self._value(instance, policy.for_each.items, instance.data))
        if instance.layer is Layer.ROUNDS and policy.repeat:
            return Outcome(await self._value(instance, policy.repeat.limit, instance.data))
        assert instance.step.subflow is not None
        declared = instance.scope.run.plan.subflows[instance.step.subflow].inputs
        return Outcome(
            None if declared is None else await inputs.complete_inputs(instance.data, declared, self._run.evaluator)
        )

    async def _judge(self, command: EvaluateUntil) -> Outcome:
        repeat = command.round.step.policy.repeat
        assert repeat
        return Outcome(await self._value(command.round, repeat.condition, command.round.result))

    async def _collect(self, command: Collect) -> Outcome:
        assert command.scope.owner
        output = await self._output(command.scope)
        if (schema := command.scope.owner.instance.step.policy.schema) is not None:
            await self._run.evaluator.check(schema, output, "the result")
        return Outcome(output)

    async def _execute(self, command: Execute) -> Outcome:
        attempt, instance = command.subject, command.subject.instance
        step, within = instance.step, instance.within
        attempt_log = self._ledger_of(attempt)
        place = (attempt.id, attempt.keeper, instance.address, within["path"] if within else self._run.workspace.root)
        context = AttemptContext(self._run, attempt_log, *place, instance.data, step.policy, {}, step.reads)
        try:
            if attempt.task == "work" and not attempt.sent:
                await self._hooking.before_node(attempt, context)
            result = await (
                self._context(attempt, context) if attempt.task == "work" else self._tend_worktree(instance, context)
            )
        except Exception as error:
            if attempt.lane == "process":
                await stop_attempt(self._run, attempt.id)
            return _failed(error)._replace(facts={"session": context.session._asdict()} if context.session else {})
        return Outcome(result, facts={"session": context.session._asdict()} if context.session else {})

    async def _context(self, attempt: Attempt, context: AttemptContext) -> Json:
        instance, step = attempt.instance, attempt.instance.step
        if step.traits.pure and (foreseen := await self._foresight.outcome(instance)):
            return foreseen.value
        if step.reads:
            context.names = self._names(instance, (key for key in step.reads if key not in _POLICY_KEYS), instance.data)
        if attempt.is_remote:
            result = await self._dispatcher.perform(self._ledger_of(attempt), context)
        else:
            timeout = step.policy.timeout if step.traits.timeout is None else None
            result = await execute_node(step.kind, step.settings, context, timeout)
        if step.policy.schema is not None and not instance.push and not isinstance(result, Wait):
            await self._run.evaluator.check(step.policy.schema, result, "the result")
        return result

    async def _tend_worktree(self, instance: Instance, context: AttemptContext) -> Json:
        plan = instance.scope.run.plan
        if instance.worktree:
            return await commit_worktree(instance.worktree, plan.flow_name, context)
        assert instance.step.policy.worktree
        names = self._names(instance, ["worktree"], instance.data)
        settings = await render_settings(
            self._run.evaluator, WorktreeSettings, asdict(instance.step.policy.worktree), names
        )
        base, resumed = "HEAD" if instance.within else str(plan.commit), await self._recaller.commit_for(instance)
        return await open_worktree(
            settings, base, resumed, context, is_rerun=bool(plan.reuse.retried or plan.reuse.origin)
        )

    async def _dismiss(self, command: StopAfterPush) -> Outcome:
        self._dispatcher.recall(command.subject)
        which = {"group": self._run.run_id, "attempt": command.subject.id, "turn": None}
        await self._run.keeper.call("dismiss", **which, grace=self._run.config.limits.kill_grace)
        return Outcome()

    async def _interrupt(self, command: Interrupt) -> Outcome:
        await self._run.committed()
        if isinstance(command.subject, Attempt):
            self._dispatcher.recall(command.subject)
        await stop_attempt(self._run, command.subject.id)
        return Outcome()

    async def _publish(self, command: Publish) -> Outcome:
        source, reads = command.subject, command.subject.scope.graph.reads
        result = envelope(f"node/{source.step.kind}", edges.offered(source), source.error, at=time.time())
        subscribers = [
            (edge, template_context(reads[edge.id], source.scope, source, result["data"], self._run.env))
            for edge in edges.in_transit(source)
        ]
        return Outcome(await self._bus.publish(result, subscribers))

    async def _finish(self, command: Finish) -> Outcome:
        scope = command.scope
        if scope.run.has_processes:
            await self._run.committed()
            await self._run.keeper.call_with_retry(
                "sweep", group=scope.run.id, grace=self._run.config.limits.kill_grace
            )
        return Outcome(None if command.failed else await self._output(scope))

    async def _output(self, scope: Scope) -> Json:
        if scope.graph.output is None:
            return natural_output(scope)
        names = template_context(scope.graph.reads.get("output", ()), scope, None, scope.data, self._run.env)
        [output] = await self._run.evaluator.render([Snippet(("output",), Language.VALUE, scope.graph.output)], names)
        return output

    async def _sleep(self, command: Timer) -> Outcome:
        await asyncio.sleep(command.at - time.time())
        return Outcome()

    async def _value(self, instance: Instance, snippet: Snippet, data: Json) -> Json:
        if not isinstance(snippet.source, str | list | dict):
            return snippet.source
        [value] = await self._run.evaluator.render([snippet], self._names(instance, [str(snippet.path[0])], data))
        return value

    def _names(self, instance: Instance, keys: Iterable[str], data: Json) -> Object:
        reads = (name for key in keys for name in instance.step.reads.get(key, ()))
        return template_context(reads, instance.scope, instance, data, self._run.env)


def _failed(error: Exception) -> Outcome:
    if not isinstance(error, FoxflowError | OSError):
        log.error("an action failed", exc_info=error)
    return Outcome(error=as_failure(error))
