"""The blocking RPC client. Agents run it in their inner loop, so it imports next to nothing."""

from __future__ import annotations

import json
import os
import socket
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, Generic, overload

from foxflow.client.request import BaseStream, RpcRequest
from foxflow.model.values import Json, Object
from foxflow.model.workspace import WAKE_FIFO, Workspace
from foxflow.protocol import SOCKET, methods
from foxflow.protocol.framing import encode_request, is_busy, is_reply, result_of
from foxflow.protocol.methods import Fields, Method, Notification, Result, StreamingMethod
from foxflow.sockets.connecting import connect, connect_once

if TYPE_CHECKING:
    from foxflow.model.attempt import PushReceipt
    from foxflow.protocol.inspection import LogEnvelope, LogPage, RunLog


class RpcClient:
    """Calls a workspace's daemon, and starts one if need be. It holds no connection, so threads may share it."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    @overload
    def call(self, method: Method[Fields, Any, Result], /, *_: Fields.args, **params: Fields.kwargs) -> Result: ...
    @overload
    def call(self, method: str, /, **params: Json) -> Json: ...
    def call(self, method: Method[..., Any, Any] | str, /, *positional: Json, **params: Json) -> Json:
        """Call a method, and return its result. A lost reply is asked for again, which never repeats the effect."""
        assert not positional, "parameters are passed by name"
        *_, reply = self._messages(RpcRequest(method, params))
        return result_of(reply)

    def stream(
        self, method: StreamingMethod[Fields, Any, Result, Notification], /, *_: Fields.args, **params: Fields.kwargs
    ) -> Stream[Fields, Result, Notification]:
        """Call a method for its notifications. Nothing is sent until the stream is read."""
        request = RpcRequest(method, params, streams=True)
        return Stream(request, self._messages(request))

    @overload
    def call_if_running(self, method: Method[[], Any, Result], timeout: float | None = None) -> Result | None: ...
    @overload
    def call_if_running(self, method: str, timeout: float | None = None) -> Json: ...
    def call_if_running(self, method: Method[[], Any, Any] | str, timeout: float | None = None) -> Json:
        """Call a method once, starting no daemon. Return None if none answers, and raise `TimeoutError` if it hangs."""
        if (connection := connect(self.workspace, SOCKET)) is None:
            return None
        connection.settimeout(timeout)
        line = encode_request(method if isinstance(method, str) else method.name, {})
        reply = next(filter(is_reply, _exchange(connection, line)), None)
        return reply and result_of(reply)

    def push(self, attempt: str | None, data: Json, *, run: str, node: str) -> PushReceipt:
        """Call `flow.output`, or use the attempt's mailbox if it has one and the socket is out of reach."""
        mailbox = self.workspace.mailbox(attempt) if attempt and self.workspace.has_state else ""
        if mailbox and os.path.exists(os.path.join(mailbox, WAKE_FIFO)) and not self._can_connect():
            from foxflow.client.mailbox import push_by_mailbox

            return push_by_mailbox(mailbox, data)
        return self.call(methods.FLOW_OUTPUT, run=run, node=node, data=data, attempt=attempt)

    def logs(self, run: str, node: str | None = None, since: int = 0) -> RunLog:
        """Return a run's id and all of its log entries so far."""
        pages = list(self.log_pages(run, node, since))
        return {"run_id": pages[-1]["run_id"], "logs": [entry for page in pages for entry in page["logs"]]}

    def log_pages(self, run: str, node: str | None = None, since: int = 0) -> Iterator[LogPage]:
        """Yield a run's log so far, a reply at a time. The first pins the run, so a flow's next one is not mixed in."""
        while True:
            yield (page := self.call(methods.FLOW_LOGS, run=run, node=node, since=since))
            if not page["more"]:
                return
            run, since = page["run_id"], page["logs"][-1]["meta"]["seq"]

    def follow_logs(self, run: str, node: str | None = None, since: int = 0) -> Iterator[LogEnvelope]:
        """Yield each of a run's log entries up to its end, once and in order, however often the daemon restarts."""
        entries = self.stream(methods.FLOW_LOGS, run=run, node=node, since=since, follow=True)
        for entry in entries:
            entries.resume_with(run=entry["data"]["run_id"], node=node, since=entry["meta"]["seq"], follow=True)
            yield entry

    def _messages(self, request: RpcRequest) -> Iterator[Object]:
        """Yield the notifications that a request brings, and last its reply."""
        for line in request.sends(self.workspace):
            delay = 0.0
            with closing(_exchange(self._connection(), line)) as incoming:
                for message in incoming:
                    if is_busy(message):
                        delay = request.put_off()
                        break
                    yield message
                    if is_reply(message):
                        return
            time.sleep(delay)

    def _connection(self) -> socket.socket:
        if connection := connect(self.workspace, SOCKET):
            return connection
        from foxflow.client.startup import start_daemon

        return start_daemon(self.workspace)

    def _can_connect(self) -> bool:
        with suppress(PermissionError):
            if connection := connect_once(self.workspace, SOCKET):
                connection.close()
                return True
        return False


class Stream(BaseStream[Fields, Result], Generic[Fields, Result, Notification]):
    """The notifications of a call. After the last, iterating sets `result`, or raises the reply's error."""

    def __init__(self, request: RpcRequest, messages: Iterator[Object]) -> None:
        super().__init__(request)
        self._messages = messages

    def __iter__(self) -> Iterator[Notification]:
        for message in self._messages:
            if is_reply(message):
                self.result = result_of(message)
            else:
                yield message["params"]


def own_attempt(run: str, node: str) -> str | None:
    """Return the id of the attempt that this process belongs to, if that is an attempt of this run and node."""
    is_own = (run, node) == (os.environ.get("FOXFLOW_RUN_ID"), os.environ.get("FOXFLOW_NODE_ID"))
    return os.environ.get("FOXFLOW_ATTEMPT") if is_own else None


def _exchange(connection: socket.socket, request: bytes) -> Generator[Object, None, None]:
    """Send a request, and yield each whole message that comes before the connection ends."""
    with connection, connection.makefile("rb") as lines:
        with suppress(ConnectionError):  # the daemon may have said why before it hung up
            connection.sendall(request)
        with suppress(ConnectionError):
            while (line := lines.readline()).endswith(b"\n"):
                yield json.loads(line)
