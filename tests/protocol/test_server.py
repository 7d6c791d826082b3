"""A bug in serving a request is logged with its traceback, and the caller gets an answer."""

import asyncio
import json
import socket

import pytest

from foxflow.protocol.framing import encode_request
from foxflow.protocol.server import RpcConnection


class Handler:
    async def call(self, name, params, caller):
        if name == "raises":
            raise ExceptionGroup("tasks", [KeyError("lost")])
        return {"not JSON"} if name == "unwritable" else "fine"


async def serve(*methods, break_reader=False):
    """Serve these requests on one connection, and return the replies."""
    client, server = socket.socketpair()
    with client, client.makefile("rb") as replies:
        client.sendall(b"".join(encode_request(method, {}) for method in methods))
        client.shutdown(socket.SHUT_WR)
        reader, writer = await asyncio.open_unix_connection(sock=server)
        if break_reader:
            reader.set_exception(RuntimeError("broken"))
        await RpcConnection(Handler(), reader, writer).serve()
        await writer.wait_closed()
        return [json.loads(line) for line in replies]


@pytest.mark.parametrize(("method", "bug"), [("raises", KeyError), ("unwritable", TypeError)])
def test_a_bug_in_a_request_is_logged_and_the_connection_goes_on(caplog, method, bug):
    failed, answered = asyncio.run(serve(method, "works"))
    assert (failed["error"]["code"], failed["error"]["data"]["code"]) == (-32603, "EINTERNAL")
    assert answered["result"] == "fine"
    [record] = caplog.records
    assert (record.getMessage(), record.exc_info[0]) == (f"unexpected error while answering {method}", bug)


def test_a_bug_in_a_connection_is_logged(caplog):
    assert asyncio.run(serve(break_reader=True)) == []
    [record] = caplog.records
    assert (record.getMessage(), record.exc_info[0]) == ("unexpected error while serving a connection", RuntimeError)


def test_a_half_close_leaves_a_wait_alone_and_a_close_after_it_ends_it():
    class Waiting:
        async def call(self, name, params, caller):
            callers.put_nowait(caller)
            await caller.gone.wait()

    async def scenario():
        client, server = socket.socketpair()
        with client:
            client.sendall(encode_request("wait", {}))
            client.shutdown(socket.SHUT_WR)
            reader, writer = await asyncio.open_unix_connection(sock=server)
            serving = asyncio.create_task(RpcConnection(Waiting(), reader, writer).serve())
            caller = await callers.get()
            while not reader.at_eof():  # noqa: ASYNC110
                await asyncio.sleep(0)
            await caller.notify("still there", {})
            await asyncio.sleep(0)
            assert b"still there" in client.recv(4096)
            assert not caller.gone.is_set()
        await serving
        assert caller.gone.is_set()

    callers = asyncio.Queue()
    asyncio.run(scenario())
