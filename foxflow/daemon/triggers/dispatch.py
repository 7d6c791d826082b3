"""Starting a run for each of a trigger's queued firings."""

import asyncio

from foxflow.daemon.triggers.queue import TriggerQueue
from foxflow.engine.store.triggers import Firing
from foxflow.model.errors import FoxflowError, logged_failure
from foxflow.model.triggers import TRIGGER_INPUT


class FiringDispatcher:
    """Calls `flow.start` for each firing in turn, and applies `overlap` when the flow has too many runs open."""

    def __init__(self, queue: TriggerQueue) -> None:
        self.starting = asyncio.Lock()
        """Whoever cancels `serve` holds this, so that no start is cut in two."""
        self.may_start = asyncio.Event()
        """Set whenever a run may have become possible."""
        self._queue = queue

    async def serve(self) -> None:
        queue = self._queue
        while True:
            change = queue.next_change()
            if not (firings := await queue.store.queued_firings(queue.trigger.id)):
                await change.wait()
                continue
            self.may_start.clear()
            async with self.starting:
                has_left_queue = await self._try_to_start(firings[0])
            if not has_left_queue:
                await self._apply_overlap(firings[0], is_newest=len(firings) == 1)

    async def _try_to_start(self, firing: Firing) -> bool:
        """Start the firing's run, or record why it failed. Return False if the flow has too many runs open."""
        queue, trigger = self._queue, self._queue.trigger
        if (trigger_input := await queue.store.firing_input(firing.id)) is None:
            return True
        try:
            inputs, meta = trigger.spec.inputs | {TRIGGER_INPUT: trigger_input}, {"request": firing.id}
            started = await queue.call_method("flow.start", flow=trigger.flow_id, input=inputs, resume=False, meta=meta)
        except Exception as error:
            if isinstance(error, FoxflowError) and error.code == "EALREADY" and "open_runs" in error.details:
                return False
            queue.finish(firing, "failed", error=logged_failure(error, f"starting a run for {trigger}"))
        else:
            queue.finish(firing, "started", started["run_id"])
        return True

    async def _apply_overlap(self, firing: Firing, *, is_newest: bool) -> None:
        match self._queue.trigger.spec.overlap:
            case "queue":
                self._queue.mark_blocked()
                await self.may_start.wait()
            case "replace" if is_newest:
                await self._stop_oldest_run()
            case _:
                self._queue.finish(firing, "skipped")

    async def _stop_oldest_run(self) -> None:
        for runner in self._queue.engine.runs.of_flow(self._queue.trigger.flow_id)[:1]:
            try:
                await self._queue.call_method("flow.stop", run=runner.run.id)
            except FoxflowError as error:
                if error.code not in ("ESTATE", "ENOTFOUND"):  # it ended by itself meanwhile
                    raise
