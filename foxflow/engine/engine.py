"""A workspace's engine: its stores, its keeper and evaluators, and its open runs."""

import asyncio
import gc
import os
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Self
from weakref import WeakValueDictionary

from foxflow.engine.plan import Plan
from foxflow.engine.planning.cache import PlanCache
from foxflow.engine.runtime.hubs import HubPool
from foxflow.engine.runtime.runner import Runner
from foxflow.engine.scheduler.state import Run
from foxflow.engine.store.database import DamagedError, Database
from foxflow.engine.store.flows import FlowStore
from foxflow.engine.store.journal import Journal
from foxflow.engine.views.log_tail import LogTail
from foxflow.executors.context import RunContext
from foxflow.executors.process import remove_scratch
from foxflow.keeper.client import KeeperClient
from foxflow.model.attempt import AttemptId
from foxflow.model.budget import Budget
from foxflow.model.config import Limits
from foxflow.model.errors import failure
from foxflow.model.events import Event, EventType
from foxflow.model.secrets import Mask
from foxflow.model.values import Json, Object
from foxflow.model.workspace import Workspace
from foxflow.transforms.evaluator import Evaluator
from foxflow.transforms.pool import EvaluatorPool

STANDBY = "standby"
"""A group that is no run's. While the keeper holds it, a daemon that dies is replaced even with no run open."""

_SHORTEST_ABSENCE = 1.0
_LARGE_RUN, _LAST_READERS = 20_000, 0.1
_LOST_WITH_MACHINE = "the process was lost with the daemon and its keeper, in a reboot perhaps"
_STRANDED = (
    "the daemon and its keeper both ended, in a reboot perhaps, and the run's environment was lost with them; "
    "`foxflow flow start` resumes it with yours"
)


class Engine:
    def __init__(self, workspace: Workspace, database: Database, pool: EvaluatorPool, tasks: asyncio.TaskGroup) -> None:
        self.workspace = workspace
        self.database = database
        self.pool = pool
        self.flows = FlowStore(database)
        self.plans = PlanCache(self.flows)
        self.journal = Journal(database)
        self.hubs = HubPool(database)
        self.keeper = KeeperClient(workspace)
        self.runners: dict[str, Runner] = {}
        """The open runs, oldest first."""
        self._feeds = WeakValueDictionary[str, LogTail]()
        self.on_run_finished: Callable[[], None] = lambda: None
        self._tasks = tasks

    @classmethod
    @asynccontextmanager
    async def open(cls, workspace: Workspace) -> AsyncIterator[Self]:
        """Picks up the open runs. On the way out it leaves them, with their processes, to the keeper."""
        async with (
            Database.open(workspace.path("flow.db")) as database,
            EvaluatorPool() as pool,
            asyncio.TaskGroup() as tasks,
        ):
            engine = cls(workspace, database, pool, tasks)
            committing = tasks.create_task(database.serve())
            held = await engine.keeper.open()
            listening = tasks.create_task(engine.keeper.serve(engine._keeper_replaced))
            await engine._recover(held)
            yield engine
            wake_at = engine._suspend()
            await database.committed()
            committing.cancel()
            listening.cancel()
            await asyncio.wait([listening])
            await engine.keeper.leave(wake_at)

    async def start(self, run_id: str, plan: Plan, inputs: Json, env: Mapping[str, str]) -> Runner:
        listening = await self._hub_position(plan, env)
        await self.keeper.hold(run_id, {"env": dict(env)})
        run = Run(run_id, plan)
        self.journal.begin(run)
        runner = self._runner(run)
        runner.record(Event(EventType.RUN_STARTED, value=inputs, facts={"keeper": self.keeper.instance, **listening}))
        return runner

    def run_context(self, run_id: str, plan: Plan, env: Mapping[str, str]) -> RunContext:
        evaluator, mask = Evaluator(self.pool, plan.config.limits), Mask(plan.secrets)
        mask.learn(env)
        return RunContext(
            run_id,
            self.workspace,
            self.workspace.root,
            plan.config,
            evaluator,
            self.keeper,
            self.database.committed,
            mask,
            dict(env),
            self.hubs.open,
        )

    async def state(self, run_id: str) -> Run:
        """An open run's state may be ahead of the disk: await `database.committed` before showing it."""
        return self.runners[run_id].run if run_id in self.runners else await self.journal.fold(run_id)

    def feed(self, run_id: str) -> LogTail:
        """It lasts for as long as someone follows it."""
        return self._feeds.setdefault(run_id, LogTail(self.journal, run_id))

    def runners_of(self, flow_id: str) -> list[Runner]:
        runners = self.runners.values()
        return [each for each in runners if each.run.plan.flow_id == flow_id and each.run.ended_at is None]

    async def resume(self, budgets: Mapping[Runner, Budget | None], env: Mapping[str, str]) -> None:
        """A run keeps its own environment, unless that was lost."""
        for runner in budgets:
            if runner.run.stranded:
                runner.run_context.env.clear()
                runner.run_context.env.update(env)
                runner.run_context.mask.learn(env)
                await self.keeper.hold(runner.run.id, {"env": dict(env)})
        for runner, budget in budgets.items():
            if runner.run.ended_at is None:
                runner.record(Event(EventType.RUN_RESUMED, facts={"budget": asdict(budget)} if budget else {}))

    async def _hub_position(self, plan: Plan, env: Mapping[str, str]) -> Object:
        """A run that waits for no event does not depend on the hub to start."""
        if not any(step.traits.listens for graph in (plan.graph, *plan.subflows) for step in graph.steps):
            return {}
        async with self.hubs.open(plan.config.events, env) as hub:
            return {"hub_position": await hub.position()}

    def _suspend(self) -> float | None:
        """Gives the time by which a daemon is needed again, even if no process exits.

        An attempt that is before or between its processes has nothing whose exit would make the keeper send for one.
        """
        watched, shortly = self.keeper.watched(), time.time() + _SHORTEST_ABSENCE
        attempts = (attempt for runner in self.runners.values() for attempt in runner.run.attempts.values())
        hosted = (watched.get(attempt.id, shortly) for attempt in attempts if attempt.lane == "process")
        needed = [at and max(at, shortly) for at in hosted] + [runner.suspend() for runner in self.runners.values()]
        return min((at for at in needed if at is not None), default=None)

    async def _recover(self, held: dict[str, list[str]]) -> None:
        runs = await self._open_runs()
        await self._discard_leftovers(held, runs)
        for run in runs.values():
            if run.id not in held:
                await self.keeper.hold(run.id, {"env": dict(os.environ), "borrowed": True})
        for run in runs.values():
            newly_stranded = self.keeper.groups[run.id].get("borrowed") and not (run.stranded or run.halt)
            facts = {"reason": _STRANDED, "lost": failure("ELOST", _LOST_WITH_MACHINE)}
            self._adopt(self._runner(run), *([Event(EventType.RUN_PAUSED, facts=facts)] if newly_stranded else []))

    async def _open_runs(self) -> dict[str, Run]:
        """One whose journal is damaged fails, or it would keep the daemon from all the others."""
        runs = {}
        for run_id in await self.journal.open_run_ids():
            try:
                runs[run_id] = await self.journal.fold(run_id)
            except DamagedError as error:
                self.journal.abandon(run_id, error.failure, time.time())
        await self.database.committed()
        return runs

    async def _discard_leftovers(self, held: dict[str, list[str]], runs: dict[str, Run]) -> None:
        live = {attempt for run in runs.values() for attempt in (*run.attempts, *run.errands)}
        for group, attempts in held.items():
            if group not in runs and group != STANDBY:
                await self.keeper.call_with_retry("sweep", group=group, grace=Limits.kill_grace)
                self.keeper.drop(group)
            for attempt in set(attempts) - live:
                self.keeper.notify("release", group=group, attempt=attempt)
        os.makedirs(scratch := self.workspace.path("attempts"), exist_ok=True)
        for attempt in set(os.listdir(scratch)) - live:
            remove_scratch(self.workspace, AttemptId(attempt))

    def _keeper_replaced(self) -> None:
        for runner in self.runners.values():
            self._adopt(runner)

    def _adopt(self, runner: Runner, *events: Event) -> None:
        if runner.run.keeper != self.keeper.instance and runner.run.ended_at is None:
            events += (Event(EventType.RUN_ADOPTED, facts={"keeper": self.keeper.instance}),)
        runner.record(*events)

    def _runner(self, run: Run) -> Runner:
        run_context = self.run_context(run.id, run.plan, self.keeper.groups[run.id]["env"])
        runner = self.runners[run.id] = Runner(run, run_context, self.database, self._tasks, self._finished)
        return runner

    def _finished(self, runner: Runner) -> None:
        del self.runners[runner.run.id]
        self.keeper.drop(runner.run.id)
        if runner.run.size >= _LARGE_RUN:  # its state is full of cycles, and a quiet daemon would never collect them
            asyncio.get_running_loop().call_later(_LAST_READERS, gc.collect)
        self.on_run_finished()
