"""The blocking client."""

from collections.abc import Generator
from typing import TypeVar

from foxflow.client import blocking as rpc
from foxflow.sdk.log_cursor import LogCursor
from foxflow.sdk.operations import Operations
from foxflow.sdk.records import LogEntry
from foxflow.sdk.request import Request, coded

T = TypeVar("T")


class Client(Operations):
    """A workspace's flows and runs. It holds no connection, so it needs no closing, and threads may share it."""

    def logs(
        self, run: str, *, node: str | None = None, since: int = 0, follow: bool = False
    ) -> Generator[LogEntry, None, None]:
        """The entries after `since`, once each and in order. With `follow`, on to the run's end."""
        cursor = LogCursor(run, node, since, follow=follow)
        with coded():
            while cursor.more:
                for message in rpc.RpcClient(self._workspace).messages("flow.logs", cursor.params, streams=follow):
                    yield from cursor.entries(message)

    def _send(self, request: Request[T]) -> T:
        with coded():
            if request.creates:
                self._workspace.create()
            return request.read(rpc.RpcClient(self._workspace).call(request.method, **request.params))
