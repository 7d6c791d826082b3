import asyncio
import socket

from foxflow.keeper.connection import KeeperConnection


def test_messages_arrive_whole_however_they_are_cut():
    async def received(size):
        messages, data = [], '{"a": "é"}\n[1]\n{"b": null}\n{"unfinished'.encode()
        connection = KeeperConnection(messages.append)
        for start in range(0, len(data), size):
            connection.data_received(data[start : start + size])
        return messages

    for size in (1, 7, 100):
        assert asyncio.run(received(size)) == [{"a": "é"}, [1], {"b": None}]


def test_a_connection_that_is_closed_before_it_is_made_ends_once_it_is():
    async def connect(ours):
        connection = KeeperConnection(print)
        connection.close()
        await asyncio.get_running_loop().create_unix_connection(lambda: connection, sock=ours)
        await connection.closed

    ours, theirs = socket.socketpair()
    with theirs:
        asyncio.run(connect(ours))
        assert theirs.recv(1) == b""
