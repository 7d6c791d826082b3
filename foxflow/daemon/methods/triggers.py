"""`trigger.list`, `trigger.enable` and `trigger.disable`."""

from dataclasses import dataclass
from itertools import groupby

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfFlow
from foxflow.daemon.triggers.manager import TriggerManager
from foxflow.daemon.triggers.registry import SOURCES
from foxflow.engine.store.triggers import StoredTrigger
from foxflow.model.envelope import timestamp
from foxflow.model.errors import FoxflowError
from foxflow.model.language import Settings
from foxflow.model.values import Object


@dataclass(frozen=True)
class Listing(Settings):
    flow: str | None = None


@dataclass(frozen=True)
class Switch(OfFlow):
    number: int | None = None


async def list_triggers(call: Call, params: Listing) -> Object:
    flow_id = None if params.flow is None else (await call.engine.flows.get(params.flow)).id
    await call.triggers.ready()
    return await _listing(call, flow_id)


async def enable(call: Call, params: Switch) -> Object:
    return await _switch(call, params, enabled=True)


async def disable(call: Call, params: Switch) -> Object:
    return await _switch(call, params, enabled=False)


async def then_arm(call: Call, params: object, flow: Object) -> Object:
    """Whatever happens after the reply is seen by the flow's triggers."""
    await call.triggers.sync()
    await call.triggers.ready()
    return flow | await _listing(call, flow["id"])


async def then_disarm(call: Call, params: object, deleted: Object) -> Object:
    await call.triggers.sync()
    return deleted


async def _switch(call: Call, params: Switch, *, enabled: bool) -> Object:
    flow = await call.engine.flows.get(params.flow)
    if not (triggers := await call.triggers.store.all(flow.id)):
        raise FoxflowError("ENOTFOUND", f"the flow {flow.name!r} has no triggers; `foxflow flow apply` arms a file's")
    if not (chosen := [trigger for trigger in triggers if params.number in (None, trigger.number)]):
        raise FoxflowError("ENOTFOUND", f"the flow {flow.name!r} has no trigger {params.number}, only {len(triggers)}")
    for trigger in chosen:
        call.triggers.store.switch(trigger.id, enabled=enabled)
    return {"id": flow.id, "name": flow.name}


async def _listing(call: Call, flow_id: str | None) -> Object:
    described = []
    for _, group in groupby(await call.triggers.store.all(flow_id), key=lambda trigger: trigger.flow_id):
        triggers = list(group)
        outdated = await _are_outdated(call, triggers)
        described += [await _described(call.triggers, trigger) | {"outdated": outdated} for trigger in triggers]
    return {"triggers": described}


async def _are_outdated(call: Call, triggers: list[StoredTrigger]) -> bool:
    """`run` stores a file's flow, and leaves its triggers as they were applied."""
    if (flow := await call.engine.flows.find(triggers[0].flow_id)) is None:
        return False
    return bool((await call.engine.flows.settings(flow)).get("triggers") != [trigger.keys for trigger in triggers])


async def _described(board: TriggerManager, trigger: StoredTrigger) -> Object:
    kind = next(kind for kind in SOURCES if kind in trigger.keys)
    last, queue = await board.store.latest(trigger.id), await board.store.queue(trigger.id)
    armed = board.armed.get(trigger.id)
    broken = armed is not None and armed.is_broken
    post = armed.post if armed and armed.post.ready.is_set() and not broken else None
    return {
        "flow": trigger.flow_name,
        "number": trigger.number,
        "kind": kind,
        "on": trigger.keys[kind],
        "state": "disabled" if not trigger.enabled else "armed" if post else "broken" if broken else "pending",
        "url": post and post.url,
        "next_at": post and post.next_at and timestamp(post.next_at),
        "queued": len(queue),
        "last_firing": last and {"at": timestamp(last.at), "state": last.state, "run_id": last.run_id},
        "last_error": trigger.error and {**trigger.error, "at": timestamp(trigger.error["at"])},
    }
