"""`event.emit`. The event's id is on disk before it is published, so a request that is sent again emits nothing new."""

from dataclasses import dataclass, field

from ulid import ULID

from foxflow.daemon.method import Call, Env, plan_context
from foxflow.model.hub import EventName
from foxflow.model.language import Settings
from foxflow.model.values import Json, Object


@dataclass(frozen=True)
class Emit(Settings):
    name: EventName
    data: Json = field(default_factory=dict)
    id: EventName | None = None
    env: Env = None


async def emit(call: Call, params: Emit) -> Object:
    return {"id": params.id or str(ULID()), "name": params.name}


async def then_publish(call: Call, params: Emit, emitted: Object) -> Object:
    context = plan_context(call.engine.workspace, params.env)
    payload = context.config.limits.check(params.data, "the payload")
    async with call.engine.hubs.open(context.config.events, context.env) as hub:
        await hub.publish(emitted["id"], params.name, payload)
    return emitted
