"""The client for asyncio."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import TypeVar

from foxflow.client.asynchronous import messages
from foxflow.client.blocking import result_of
from foxflow.sdk.log_cursor import LogCursor
from foxflow.sdk.operations import Operations
from foxflow.sdk.records import LogEntry
from foxflow.sdk.request import Request, coded

T = TypeVar("T")


class AsyncClient(Operations):
    """`Client`'s methods as coroutines. Cancelling one ends the wait for it, and undoes nothing."""

    async def logs(
        self, run: str, *, node: str | None = None, since: int = 0, follow: bool = False
    ) -> AsyncGenerator[LogEntry, None]:
        """The entries after `since`, once each and in order. With `follow`, on to the run's end."""
        cursor = LogCursor(run, node, since, follow=follow)
        with coded():
            while cursor.more:
                async with aclosing(messages(self._workspace, "flow.logs", cursor.params, streams=follow)) as incoming:
                    async for message in incoming:
                        for entry in cursor.entries(message):
                            yield entry

    async def _send_async(self, request: Request[T]) -> T:
        with coded():
            if request.creates:
                self._workspace.create()
            incoming = messages(self._workspace, request.method, lambda: request.params, streams=False)
            *_, reply = [message async for message in incoming]
            return request.read(result_of(reply))
