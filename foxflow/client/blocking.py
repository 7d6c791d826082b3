"""A blocking client. Agents run it in their inner loop, so it imports next to nothing."""

import json
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import suppress

from foxflow import __version__
from foxflow.model.errors import FoxflowError, RunError
from foxflow.model.values import Json, Object
from foxflow.model.workspace import Workspace
from foxflow.protocol import SOCKET

_MOST_SENDS = 100


class RpcClient:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def call(self, method: str, **params: Json) -> Json:
        """Starts a daemon if need be. A lost reply is asked for again, which never repeats the request's effect."""
        return self._insist(method, lambda: params, None)

    def logs(self, **params: Json) -> Object:
        """A run's log entries so far, however many replies they take."""
        entries: list[Object] = []
        while True:
            page = self.call("flow.logs", **params)
            entries += page["logs"]
            if not page.get("more"):
                return {"run_id": page["run_id"], "logs": entries}
            params.update(run=page["run_id"], since=entries[-1]["meta"]["seq"])

    def follow(self, on_entry: Callable[[Object], None], **params: Json) -> None:
        """Each of a run's log entries, once and in order, however often the daemon restarts."""

        def take(entry: Object) -> None:
            params.update(run=entry["data"]["run_id"], since=entry["meta"]["seq"])
            on_entry(entry)

        self.stream("flow.logs", lambda: {**params, "follow": True}, take)

    def stream(self, method: str, params: Callable[[], Object], on_notification: Callable[[Object], None]) -> Json:
        """`params` is asked again after each restart of the daemon, and says where to go on from."""
        return self._insist(method, params, on_notification)

    def push(self, attempt: str | None, data: Json, **params: Json) -> Json:
        """`flow.output`, through the attempt's mailbox if it has one and the socket is out of reach."""
        if attempt and os.path.isdir(mailbox := self.workspace.mailbox(attempt)) and not self._in_reach():
            from foxflow.client.mailbox import push_by_mailbox

            return result_of(push_by_mailbox(mailbox, data))
        return self.call("flow.output", attempt=attempt, data=data, **params)

    def _in_reach(self) -> bool:
        with suppress(PermissionError):
            if connection := connect(self.workspace, SOCKET):
                connection.close()
                return True
        return False

    def call_if_running(self, method: str, timeout: float | None = None) -> Json:
        """None if no daemon answers. Raises `TimeoutError` if one is there but is silent for too long."""
        if (connection := connect(self.workspace, SOCKET)) is None:
            return None
        connection.settimeout(timeout)
        reply = next((message for message in _exchange(connection, _request(method, {})) if "id" in message), None)
        return reply and result_of(reply)

    def messages(self, method: str, params: Callable[[], Object], *, streams: bool) -> Iterator[Object]:
        """The notifications that a request brings, and last its reply."""
        for request in request_attempts(self.workspace, method, params, streams=streams):
            for message in _exchange(self._connection(), request):
                yield message
                if "id" in message:
                    return

    def _insist(self, method: str, params: Callable[[], Object], on_entry: Callable[[Object], None] | None) -> Json:
        for message in self.messages(method, params, streams=on_entry is not None):
            if on_entry and "id" not in message:
                on_entry(message["params"])
        return result_of(message)

    def _connection(self) -> socket.socket:
        if connection := connect(self.workspace, SOCKET):
            return connection
        from foxflow.client.startup import start_daemon

        return start_daemon(self.workspace)


def connect(workspace: Workspace, name: str) -> socket.socket | None:
    """None if nothing is listening."""
    if (directory := workspace.socket_directory()) is None:
        return None
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(os.path.join(directory, name))
    except OSError as error:
        connection.close()
        if isinstance(error, FileNotFoundError | ConnectionError):
            return None
        raise
    return connection


def request_attempts(
    workspace: Workspace, method: str, params: Callable[[], Object], *, streams: bool
) -> Iterator[bytes]:
    """A request, as often as it is worth sending. All carry one id, by which the daemon knows a repeat."""
    meta = {"version": __version__, "request": os.urandom(16).hex()}
    waits = streams or method in ("flow.wait", "flow.status")
    sends = 0
    while waits or (sends := sends + 1) <= _MOST_SENDS:
        yield _request(method, {**params(), "meta": meta})
    raise FoxflowError("EIO", f"the daemon keeps going away; see {workspace.path('daemon.log')}")


def _request(method: str, params: Object) -> bytes:
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, ensure_ascii=False)
    return request.encode("utf-8", "backslashreplace") + b"\n"


def _exchange(connection: socket.socket, request: bytes) -> Iterator[Object]:
    """Each whole message that comes before the connection ends."""
    with connection, connection.makefile("rb") as lines:
        with suppress(ConnectionError):  # the daemon may have said why before it hung up
            connection.sendall(request)
        with suppress(ConnectionError):
            while (line := lines.readline()).endswith(b"\n"):
                yield json.loads(line)


def result_of(reply: Object) -> Json:
    if "error" not in reply:
        return reply["result"]
    failure = reply["error"]["data"]
    if "data" not in failure:
        raise FoxflowError.of(failure)
    error = RunError.of(failure)
    error.data = failure["data"]
    raise error
