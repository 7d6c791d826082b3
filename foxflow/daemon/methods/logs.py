"""`flow.logs`. A follower reads the journal at its own pace, so it never holds a run back."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfRun, find_run
from foxflow.engine.addresses import concerning
from foxflow.model.events import Event, Kind
from foxflow.model.values import Object


@dataclass(frozen=True)
class Logs(OfRun):
    node: str | None = None
    since: Annotated[int, Field(ge=0, lt=2**63)] = 0
    follow: bool = False
    """Send each entry as a `flow.log` notification, up to the final one, and none in the result."""


async def logs(call: Call, params: Logs) -> Object:
    engine = call.engine
    run_id = await find_run(engine, params.run)
    concerns = None if params.node is None else concerning((await engine.state(run_id)).plan, params.node)

    def wanted(event: Event) -> bool:
        if concerns is None:
            return True
        return bool(concerns(event.node)) if event.node else params.follow and event.kind is Kind.RUN_FINISHED

    if not params.follow:
        entries = [
            event.log_entry(run_id) async for event in engine.journal.events(run_id, params.since) if wanted(event)
        ]
        return {"run_id": run_id, "logs": entries}
    seq = params.since
    while True:
        runner = engine.runners.get(run_id)
        async for event in engine.journal.events(run_id, seq):
            seq = event.seq
            if wanted(event):
                await call.notify("flow.log", event.log_entry(run_id))
        if runner is None:
            return {"run_id": run_id, "logs": []}
        await call.while_wanted(runner.committed_beyond(seq))
