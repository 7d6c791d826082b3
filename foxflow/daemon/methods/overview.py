"""`flow.overview`: what is going on in the whole workspace."""

import os
import time
from dataclasses import dataclass
from itertools import islice

from foxflow.daemon.method import Call
from foxflow.engine.engine import Engine
from foxflow.engine.scheduler.state import Layer, NodeState, Run
from foxflow.engine.store.journal import RunSummary
from foxflow.engine.views.outline import rows_of
from foxflow.engine.views.status import describe_run
from foxflow.model.language import Settings
from foxflow.model.values import Object

_MOST_RUNS = 100
_MOST_ENDED = 30
_MOST_NODES = 100
_THIS_DAEMON = os.urandom(4).hex()


@dataclass(frozen=True)
class Overview(Settings):
    flow: str | None = None
    after: str | None = None
    """The `version` of an earlier overview. The reply waits until something has been stored since."""


async def overview(call: Call, params: Overview) -> Object:
    engine = call.engine
    if params.after == _version(engine):
        await call.while_wanted(engine.database.committed_beyond(engine.database.commits))
    version = _version(engine)
    flow_id = None if params.flow is None else (await engine.flows.get(params.flow)).id
    runs = [runner.run for runner in reversed(engine.runners.values()) if flow_id in (None, runner.run.plan.flow_id)]
    going = [_open(run, time.time()) for run in runs[:_MOST_RUNS] if run.ended_at is None]
    recent = await engine.journal.summaries(flow_id, len(runs) + _MOST_ENDED)
    ended = [await _ended(engine, run) for run in recent if run.ended_at is not None]
    return {"version": version, "open": going, "ended": ended[:_MOST_ENDED]}


def _version(engine: Engine) -> str:
    return f"{_THIS_DAEMON}-{engine.database.commits}"


def _open(run: Run, now: float) -> Object:
    working = (each.instance for each in run.attempts.values() if each.lane == "process" and not each.instance.ended)
    failed = (each for each in run.instances.values() if each.state is NodeState.ERRORED and each.layer is Layer.WORK)
    return {
        **describe_run(run),
        "flow_id": run.plan.flow_id,
        "name": run.plan.flow_name,
        "started_at": run.started_at,
        "ended_at": None,
        "total": len(run.root.nodes),
        "done": len(run.root.nodes) - run.root.unsettled,
        "nodes": rows_of(run, [*islice(working, _MOST_NODES), *islice(failed, _MOST_NODES)], now),
    }


async def _ended(engine: Engine, run: RunSummary) -> Object:
    error, facts = await engine.journal.ending(run.id)
    return {
        "run_id": run.id,
        "run_state": run.state,
        "flow_id": run.flow_id,
        "name": run.flow_name,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "usage": facts.get("usage"),
        "error": error and {"code": error["code"], "message": error["message"]},
    }
