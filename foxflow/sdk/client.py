"""The SDK's blocking client."""

from collections.abc import Generator
from typing import TypeVar

from foxflow.client.blocking import RpcClient
from foxflow.sdk.operations import Operations
from foxflow.sdk.records import LogEntry, entry_of
from foxflow.sdk.request import Request, log_arguments, translated_errors

T = TypeVar("T")


class Client(Operations):
    """A workspace's flows and runs. It holds no connection, so it needs no closing, and threads may share it."""

    def logs(
        self, run: str, *, node: str | None = None, since: int = 0, follow: bool = False
    ) -> Generator[LogEntry, None, None]:
        """Yield the entries after `since`, once each and in order. With `follow`, go on to the run's end."""
        rpc, arguments = RpcClient(self._workspace), log_arguments(run, node, since)
        with translated_errors():
            if follow:
                yield from map(entry_of, rpc.follow_logs(*arguments))
            else:
                for page in rpc.log_pages(*arguments):
                    yield from map(entry_of, page["logs"])

    def _send(self, request: Request[T]) -> T:
        with translated_errors():
            if request.creates_workspace:
                self._workspace.create()
            return request.read(RpcClient(self._workspace).call(request.method, **request.params))
