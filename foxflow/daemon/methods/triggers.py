"""`trigger.list`, `trigger.enable` and `trigger.disable`, and arming triggers after a flow has changed."""

from itertools import groupby
from typing import TypeVar

from foxflow.daemon.method import Call
from foxflow.daemon.triggers.manager import TriggerManager
from foxflow.daemon.triggers.registry import SOURCES
from foxflow.engine.store.triggers import StoredTrigger
from foxflow.model.envelope import timestamp
from foxflow.model.errors import FoxflowError
from foxflow.protocol.flows import FlowApplied, FlowDeleted
from foxflow.protocol.triggers import FlowTriggers, TriggerInfo, TriggerList, TriggerListParams, TriggerParams

WithTriggers = TypeVar("WithTriggers", FlowApplied, FlowTriggers)


async def list_triggers(call: Call, params: TriggerListParams) -> TriggerList:
    flow_id = None if params.flow is None else (await call.engine.flows.get(params.flow)).id
    await call.triggers.ready()
    return {"triggers": await _describe_all(call, flow_id)}


async def enable(call: Call, params: TriggerParams) -> FlowTriggers:
    return await _set_enabled(call, params, enabled=True)


async def disable(call: Call, params: TriggerParams) -> FlowTriggers:
    return await _set_enabled(call, params, enabled=False)


async def then_arm(call: Call, params: object, flow: WithTriggers) -> WithTriggers:
    """Arm the flow's triggers and list them in the result. They see whatever happens after the reply."""
    await call.triggers.sync()
    await call.triggers.ready()
    result = flow.copy()
    result["triggers"] = await _describe_all(call, flow["id"])
    return result


async def then_disarm(call: Call, params: object, deleted: FlowDeleted) -> FlowDeleted:
    await call.triggers.sync()
    return deleted


async def _set_enabled(call: Call, params: TriggerParams, *, enabled: bool) -> FlowTriggers:
    """Store the change. `then_arm` acts on it once it is on disk, and fills in `triggers`."""
    flow = await call.engine.flows.get(params.flow)
    if not (triggers := await call.triggers.store.all(flow.id)):
        raise FoxflowError("ENOTFOUND", f"the flow {flow.name!r} has no triggers; `foxflow flow apply` arms a file's")
    if not (chosen := [trigger for trigger in triggers if params.number in (None, trigger.number)]):
        raise FoxflowError("ENOTFOUND", f"the flow {flow.name!r} has no trigger {params.number}, only {len(triggers)}")
    for trigger in chosen:
        call.triggers.store.set_enabled(trigger.id, enabled=enabled)
    return {"id": flow.id, "name": flow.name, "triggers": []}


async def _describe_all(call: Call, flow_id: str | None) -> list[TriggerInfo]:
    described = []
    for _, group in groupby(await call.triggers.store.all(flow_id), key=lambda trigger: trigger.flow_id):
        triggers = list(group)
        outdated = await _are_outdated(call, triggers)
        described += [await _describe(call.triggers, trigger, outdated=outdated) for trigger in triggers]
    return described


async def _are_outdated(call: Call, triggers: list[StoredTrigger]) -> bool:
    """Say whether the stored flow has other triggers than these, as it may after `foxflow run`, which arms none."""
    if (flow := await call.engine.flows.find(triggers[0].flow_id)) is None:
        return False
    return bool((await call.engine.flows.settings(flow)).get("triggers") != [each.definition for each in triggers])


async def _describe(manager: TriggerManager, trigger: StoredTrigger, *, outdated: bool) -> TriggerInfo:
    kind = next(kind for kind in SOURCES if kind in trigger.definition)
    last, queued = await manager.store.latest_firing(trigger.id), await manager.store.queued_firings(trigger.id)
    armed, error = manager.armed.get(trigger.id), trigger.error
    broken = armed is not None and armed.is_broken
    listening = armed.queue if armed and armed.queue.ready.is_set() and not broken else None
    return {
        "flow": trigger.flow_name,
        "number": trigger.number,
        "kind": kind,
        "on": trigger.definition[kind],
        "state": "disabled" if not trigger.enabled else "armed" if listening else "broken" if broken else "pending",
        "url": listening.url if listening else None,
        "next_at": timestamp(listening.next_at) if listening and listening.next_at else None,
        "queued": len(queued),
        "last_firing": {"at": timestamp(last.at), "state": last.state, "run_id": last.run_id} if last else None,
        "last_error": {**error, "at": timestamp(error["at"])} if error else None,
        "outdated": outdated,
    }
