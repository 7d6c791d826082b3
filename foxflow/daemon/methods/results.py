"""`flow.status`, `flow.wait`, `flow.result` and `flow.runs`."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfRun, find_run, flow_state
from foxflow.engine.addresses import find_instance
from foxflow.engine.runtime.runner import Runner
from foxflow.engine.scheduler.state import NodeState
from foxflow.engine.views.status import describe, describe_draft
from foxflow.model.durations import format_duration
from foxflow.model.envelope import timestamp
from foxflow.model.errors import FoxflowError, RunError
from foxflow.model.language import Settings
from foxflow.model.settings import Duration
from foxflow.model.values import Json, Object


@dataclass(frozen=True)
class Status(OfRun):
    after: int | None = None
    """The `seq` of an earlier status. The reply waits until the run has moved on from there."""
    timeout: Duration | None = None
    """The longest that it waits for that."""


@dataclass(frozen=True)
class Wait(OfRun):
    timeout: Duration | None = None
    pauses: bool = False
    """Send a `flow.paused` notification each time that the run pauses by itself."""


@dataclass(frozen=True)
class Result(OfRun):
    node: str | None = None


@dataclass(frozen=True)
class Runs(Settings):
    flow: str | None = None
    limit: Annotated[int, Field(gt=0, lt=2**63)] | None = None


async def status(call: Call, params: Status) -> Object:
    engine = call.engine
    if params.after is not None and (runner := engine.runners.get(await find_run(engine, params.run))):
        with suppress(TimeoutError):
            async with asyncio.timeout(params.timeout):
                await call.while_wanted(runner.committed_beyond(params.after))
    flow = None if params.run in engine.runners else await engine.flows.find(params.run)
    if flow and await flow_state(engine, flow.id) == "draft":
        described = describe_draft(await engine.flows.definition(flow))
        return {"id": flow.id, "name": flow.name, "flow_state": "draft", **described}
    run = await engine.state(await find_run(engine, params.run))
    state = await flow_state(engine, run.plan.flow_id)
    return {"id": run.plan.flow_id, "name": run.plan.flow_name, "flow_state": state, **describe(run, time.time())}


async def wait(call: Call, params: Wait) -> Object:
    run_id = await find_run(call.engine, params.run)
    if runner := call.engine.runners.get(run_id):
        try:
            async with asyncio.timeout(params.timeout):
                await call.while_wanted(_telling_of_pauses(call, runner) if params.pauses else runner.finished.wait())
        except TimeoutError:
            run = runner.run
            late = RunError("ETIMEOUT", f"the run is still {run.state} after {format_duration(params.timeout or 0)}")
            late.data = {"run_id": run_id, "run_state": run.state, "output": None, "usage": run.usage.shown()}
            raise late from None
    end = await call.engine.journal.last_event(run_id)
    data = {"run_id": run_id, "run_state": end.facts["state"], "output": end.value, "usage": end.facts["usage"]}
    if end.error:
        error = RunError.of(end.error)
        error.data = data
        raise error
    return data


async def _telling_of_pauses(call: Call, runner: Runner) -> None:
    run, told = runner.run, None
    while not runner.finished.is_set():
        seq, reason = runner.committed_seq, run.pause_reason
        if reason and reason != told:
            await call.engine.database.committed()
            await call.notify("flow.paused", {"run_id": run.id, "reason": reason})
        told = reason
        await runner.committed_beyond(seq)


async def result(call: Call, params: Result) -> Json:
    run_id = await find_run(call.engine, params.run)
    if params.node is None:
        if run_id in call.engine.runners:
            raise FoxflowError("ESTATE", f"the run {run_id} has not ended; `foxflow flow wait` waits for it")
        return (await wait(call, Wait(run_id)))["output"]
    instance = find_instance(await call.engine.state(run_id), params.node)
    if instance.error:
        raise FoxflowError.of(instance.error)
    if instance.state is not NodeState.COMPLETED:
        because = f" ({instance.reason})" if instance.reason else ""
        raise FoxflowError("ESTATE", f"node {instance.address!r} is {instance.state}{because}, so it has no result")
    return instance.result


async def runs(call: Call, params: Runs) -> Object:
    flow_id = None if params.flow is None else (await call.engine.flows.get(params.flow)).id
    found = [
        {
            "run_id": run.id,
            "run_state": run.state,
            "flow_id": run.flow_id,
            "name": run.flow_name,
            "started_at": timestamp(run.started_at),
            "ended_at": run.ended_at and timestamp(run.ended_at),
            "duration_ms": round(((run.ended_at or time.time()) - run.started_at) * 1000),
        }
        for run in await call.engine.journal.summaries(flow_id, params.limit)
    ]
    return {"runs": found}
