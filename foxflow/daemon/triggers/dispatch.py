"""From a trigger's queue to runs. Whether there is room for one is for the service to say."""

import asyncio
import logging

from foxflow.daemon.triggers.queue import TriggerQueue
from foxflow.engine.store.triggers import Firing
from foxflow.model.errors import Failure, FoxflowError, as_failure
from foxflow.model.triggers import TRIGGER_INPUT

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, post: TriggerQueue) -> None:
        self.starting = asyncio.Lock()
        """Whoever cancels `serve` holds this, so that no start is cut in two."""
        self.room = asyncio.Event()
        """Set whenever a run may have become possible."""
        self._post = post

    async def serve(self) -> None:
        post = self._post
        while True:
            change = post.next_change()
            if not (queue := await post.store.queue(post.trigger.id)):
                await change.wait()
                continue
            self.room.clear()
            async with self.starting:
                is_settled = await self._start(queue[0])
            if not is_settled:
                await self._overlap(queue[0], is_newest=len(queue) == 1)

    async def _start(self, firing: Firing) -> bool:
        post = self._post
        if (cause := await post.store.data(firing.id)) is None:
            return True
        try:
            given, meta = post.trigger.spec.inputs | {TRIGGER_INPUT: cause}, {"request": firing.id}
            started = await post.ask("flow.start", flow=post.trigger.flow_id, input=given, resume=False, meta=meta)
        except Exception as error:
            if isinstance(error, FoxflowError) and error.code == "EALREADY" and "open_runs" in error.details:
                return False
            post.settle(firing, "failed", error=explained(error))
        else:
            post.settle(firing, "started", started["run_id"])
        return True

    async def _overlap(self, firing: Firing, *, is_newest: bool) -> None:
        post = self._post
        match post.trigger.spec.overlap:
            case "queue":
                post.hold_up()
                await self.room.wait()
            case "replace" if is_newest:
                await self._stop_oldest()
            case _:
                post.settle(firing, "skipped")

    async def _stop_oldest(self) -> None:
        for runner in self._post.engine.runners_of(self._post.trigger.flow_id)[:1]:
            try:
                await self._post.ask("flow.stop", run=runner.run.id)
            except FoxflowError as error:
                if error.code not in ("ESTATE", "ENOTFOUND"):  # it ended by itself meanwhile
                    raise


def explained(error: Exception) -> Failure:
    if not isinstance(error, FoxflowError | OSError):
        log.error("a trigger failed", exc_info=error)
    return as_failure(error)
