"""`event.emit`. The event's id is on disk before it is published, so a request that is sent again emits nothing new."""

from dataclasses import dataclass, field

from ulid import ULID

from foxflow.daemon.method import Call, Env, site_of
from foxflow.model.hub import Name
from foxflow.model.language import Settings
from foxflow.model.values import Json, Object


@dataclass(frozen=True)
class Emit(Settings):
    name: Name
    data: Json = field(default_factory=dict)
    id: Name | None = None
    env: Env = None


async def emit(call: Call, params: Emit) -> Object:
    return {"id": params.id or str(ULID()), "name": params.name}


async def then_publish(call: Call, params: Emit, emitted: Object) -> Object:
    site = site_of(call.engine.workspace, params.env)
    payload = site.config.limits.admit(params.data, "the payload")
    async with call.engine.hubs.open(site.config.events, site.env) as hub:
        await hub.publish(emitted["id"], params.name, payload)
    return emitted
