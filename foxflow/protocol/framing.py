"""JSON-RPC 2.0 messages, one a line, as clients and servers write and read them."""

import json

from foxflow.model import values
from foxflow.model.errors import Failure, FoxflowError, RunError
from foxflow.model.values import Json, Object

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
SERVER_ERROR = -32000
BUSY = -32001
"""The server has no file descriptor to spare for a request that waits. It may be sent again."""


def encode_request(method: str, params: Object) -> bytes:
    """Return a request's line. A number that JSON lacks, such as NaN, is sent as it is, for the server to refuse."""
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return _utf8(json.dumps(request, ensure_ascii=False)) + b"\n"


def encode_notifications(method: str, *params: Json) -> bytes:
    """Return a line for each notification. `bytes` are parameters that are encoded already."""
    frame = b'{"jsonrpc":"2.0","method":%s,"params":%%s}\n' % _encode(method)
    return b"".join(frame % (each if isinstance(each, bytes) else _encode(each)) for each in params)


def encode_result(request_id: Json, result: Json) -> bytes:
    """Return a successful reply. It has no line end, since it may go into a batch."""
    return _encode({"jsonrpc": "2.0", "id": request_id, "result": result})


def encode_error(request_id: Json, code: int, failure: Failure, data: Object | None = None) -> bytes:
    """Return an error reply, without a line end. `data` is a `RunError`'s."""
    cause = failure if data is None else {**failure, "data": data}
    error = {"code": code, "message": failure["message"], "data": cause}
    return _encode({"jsonrpc": "2.0", "id": request_id, "error": error})


def is_reply(message: Object) -> bool:
    """Whether a message from the server is a reply, and not a notification."""
    return "id" in message


def is_busy(message: Object) -> bool:
    """Whether a message from the server says to send the request again later."""
    return "error" in message and message["error"]["code"] == BUSY


def result_of(reply: Object) -> Json:
    """Return a reply's result, or raise its error."""
    if "error" not in reply:
        return reply["result"]
    failure = reply["error"]["data"]
    if "data" not in failure:
        raise FoxflowError.of(failure)
    error = RunError.of(failure)
    error.data = failure["data"]
    raise error


def _encode(value: Json) -> bytes:
    return _utf8(values.encode(value))


def _utf8(text: str) -> bytes:
    """Encode JSON text. A lone surrogate becomes its JSON escape."""
    return text.encode("utf-8", "backslashreplace")
