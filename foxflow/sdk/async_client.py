"""The SDK's client for asyncio."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import TypeVar

from foxflow.client.asynchronous import AsyncRpcClient
from foxflow.sdk.operations import Operations
from foxflow.sdk.records import LogEntry, entry_of
from foxflow.sdk.request import Request, log_arguments, translated_errors

T = TypeVar("T")


class AsyncClient(Operations):
    """`Client`'s methods as coroutines. Cancelling one ends the wait for it, and undoes nothing."""

    async def logs(
        self, run: str, *, node: str | None = None, since: int = 0, follow: bool = False
    ) -> AsyncGenerator[LogEntry, None]:
        """Yield the entries after `since`, once each and in order. With `follow`, go on to the run's end."""
        rpc, arguments = AsyncRpcClient(self._workspace), log_arguments(run, node, since)
        with translated_errors():
            if follow:
                async with aclosing(rpc.follow_logs(*arguments)) as entries:
                    async for entry in entries:
                        yield entry_of(entry)
            else:
                async with aclosing(rpc.log_pages(*arguments)) as pages:
                    async for page in pages:
                        for entry in page["logs"]:
                            yield entry_of(entry)

    async def _send_async(self, request: Request[T]) -> T:
        with translated_errors():
            if request.creates_workspace:
                self._workspace.create()
            return request.read(await AsyncRpcClient(self._workspace).call(request.method, **request.params))
