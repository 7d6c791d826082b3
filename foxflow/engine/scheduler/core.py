"""The loop that asks the rules, and keeps the outstanding commands in step with their answers."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from foxflow.engine.scheduler import attempts, budgets, hooks, instances, scopes, worktrees
from foxflow.engine.scheduler.commands import READY, Command, Next
from foxflow.engine.scheduler.fold import apply
from foxflow.engine.scheduler.ready import ReadyQueue
from foxflow.engine.scheduler.state import Attempt, HookRun, Instance, Run, Scope, Subject
from foxflow.model.events import Event
from foxflow.model.outcome import Outcome
from foxflow.model.traits import Lane

_RULES: dict[type, Callable[[Any, float], Next]] = {
    Run: scopes.advance_run,
    Scope: scopes.advance_scope,
    Instance: instances.advance,
    Attempt: attempts.advance,
    HookRun: hooks.advance,
}

_COMPUTE_SLOTS = 256
"""Enough to keep the evaluators busy. It bounds the memory that a wide fan-out takes."""


@dataclass(slots=True)
class Decision:
    """What follows from one input. The events go into the journal before any command is acted on."""

    events: list[Event] = field(default_factory=list)
    issued: dict[Command, None] = field(default_factory=dict)
    withdrawn: list[Command] = field(default_factory=list)


class Scheduler:
    def __init__(self, run: Run, censor: Callable[[Event], None] = lambda event: None) -> None:
        self.run = run
        self._censor = censor
        self._outstanding: dict[Subject, tuple[Command, ...]] = {}
        self._queues: defaultdict[Lane, ReadyQueue] = defaultdict(ReadyQueue)
        self._slots: dict[Lane, float] = {"process": run.plan.max_parallel, "compute": _COMPUTE_SLOTS, "free": math.inf}

    def record(self, events: Iterable[Event], now: float) -> Decision:
        """Take in events from outside. With none, this picks up a run that was just folded."""
        decision = Decision()
        self._record(events, now, decision)
        while self.run.touched or self._admit(now, decision):
            subject, _ = self.run.touched.popitem(last=False)
            self._advance(subject, now, decision)
        return decision

    def resolve(self, command: Command, outcome: Outcome, now: float) -> Decision:
        """Take in a command's outcome. That of a command that was withdrawn changes nothing."""
        subject = command.subject
        outstanding = self._outstanding.get(subject, ())
        if command not in outstanding or command.then is None:
            return Decision()
        self._outstanding[subject] = tuple(other for other in outstanding if other != command)
        self.run.touch(subject)
        return self.record(command.then(subject, outcome), now)

    def _record(self, events: Iterable[Event], now: float, decision: Decision) -> None:
        for proposed in events:
            event = worktrees.deferred(self.run, budgets.enforced(self.run, proposed))
            event.seq, event.at = self.run.seq + 1, now
            self._censor(event)
            apply(self.run, event)
            decision.events.append(event)

    def _advance(self, subject: Subject, now: float, decision: Decision) -> None:
        answer = _RULES[type(subject)](subject, now)
        if isinstance(answer, list):
            self._record(answer, now, decision)
            self.run.touch(subject)
        elif answer is READY:
            assert isinstance(subject, Instance)
            self._queues[subject.lane].add(subject)
            self._want(subject, (), decision)
        else:
            self._want(subject, answer, decision)

    def _want(self, subject: Subject, wanted: tuple[Command, ...], decision: Decision) -> None:
        outstanding = self._outstanding.pop(subject, ())
        for command in outstanding:
            if command in wanted:
                continue
            if command in decision.issued:
                del decision.issued[command]
            else:
                decision.withdrawn.append(command)
        if wanted:
            self._outstanding[subject] = wanted
        for command in wanted:
            if command not in outstanding:
                decision.issued[command] = None

    def _admit(self, now: float, decision: Decision) -> bool:
        """Start one attempt, if any may. This comes last, so that nothing starts that was about to be canceled."""
        if self.run.state != "running" or self.run.is_held:
            return False
        for lane, queue in self._queues.items():
            while queue and self.run.busy[lane] < self._slots[lane]:
                instance = queue.take()
                if not (instance.ended or instance.ending):
                    if pause := budgets.exhaustion(self.run):
                        queue.add(instance)
                    self._record([pause or instances.start(instance)], now, decision)
                    return True
        return False
