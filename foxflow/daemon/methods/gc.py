"""`gc`: removing old runs, with their recordings and clean worktrees."""

import asyncio
import os
import time
from collections import Counter
from dataclasses import dataclass

from pydantic import NonNegativeInt

from foxflow.daemon.method import Call, Env
from foxflow.engine.store.journal import RunSummary
from foxflow.executors.process import recorded_runs, remove_recordings
from foxflow.git.worktrees import remove_clean, worktrees_by_run
from foxflow.model.envelope import timestamp
from foxflow.model.language import Settings
from foxflow.model.settings import Duration
from foxflow.model.values import Object

_USUAL_AGE = 30 * 86400.0


@dataclass(frozen=True)
class Gc(Settings):
    keep: NonNegativeInt | None = None
    older_than: Duration | None = None
    dry_run: bool = False
    env: Env = None


async def gc(call: Call, params: Gc) -> Object:
    reuses = [runner.run.plan.reuse for runner in call.engine.runners.values()]
    in_use = {run_id for reuse in reuses for run_id in (*reuse.retried, reuse.origin, reuse.replay)}
    old = [run for run in _old(await call.engine.journal.summaries(), params) if run.id not in in_use]
    if not params.dry_run:
        for run in old:
            call.engine.journal.delete(run.id)
        call.engine.database.shrink()
    runs = [{"run_id": run.id, "name": run.flow_name, "started_at": timestamp(run.started_at)} for run in old]
    return {"dry_run": params.dry_run, "runs": runs}


async def then_files(call: Call, params: Gc, collected: Object) -> Object:
    """Files go once their run has, so this also finds what a crash or `flow delete` has left."""
    workspace = call.engine.workspace
    worktrees, recorded = worktrees_by_run(workspace), recorded_runs(workspace)  # before the runs, which come first
    staying = {run.id for run in await call.engine.journal.summaries()} - {run["run_id"] for run in collected["runs"]}
    if not params.dry_run:
        await asyncio.to_thread(remove_recordings, workspace, set(recorded) - staying)
    orphans = [path for run_id, paths in worktrees.items() if run_id not in staying for path in paths]
    env = os.environ if params.env is None else params.env
    return {
        **collected,
        "worktrees": await asyncio.to_thread(remove_clean, orphans, workspace, env, dry_run=params.dry_run),
    }


def _old(newest_first: list[RunSummary], params: Gc) -> list[RunSummary]:
    """A run has to be both past the latest `keep` of its flow, and old enough."""
    age = params.older_than if params.older_than is not None else _USUAL_AGE if params.keep is None else 0
    ended_by, seen, old = time.time() - age, Counter[str](), []
    for run in newest_first:
        if run.ended_at is not None:
            seen[run.flow_id] += 1
            if seen[run.flow_id] > (params.keep or 0) and run.ended_at <= ended_by:
                old.append(run)
    return old
