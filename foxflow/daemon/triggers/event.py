"""`event`. Its position in the hub is stored with each firing, so a crash neither loses an event nor repeats one."""

import os
from contextlib import aclosing
from pathlib import Path

from foxflow.daemon.triggers.queue import TriggerQueue
from foxflow.model.config import read_config
from foxflow.model.triggers import EventTrigger


class Subscriber:
    async def listen(self, spec: EventTrigger, post: TriggerQueue) -> None:
        settings = read_config(Path(post.engine.workspace.root)).events
        async with post.engine.hubs.open(settings, os.environ) as hub:
            identity, position = post.position or (None, "")
            if identity != settings.identity:
                position = await hub.position()
                post.advance([settings.identity, position])
                await post.engine.database.committed()
            post.open()
            async with aclosing(hub.read(position, spec.event)) as emissions:
                async for emission in emissions:
                    await post.room_in_queue()
                    facts = {"event": emission.name, "id": emission.id, "data": emission.data}
                    await post.fire(facts, position=[settings.identity, emission.position])
