import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.workbench import PATIENCE, command

STATUS = b'{"jsonrpc": "2.0", "id": 1, "method": "daemon.status"}\n'
STRANGER = """
import os, socket, sys
os.setuid(65534)
connection = socket.socket(socket.AF_UNIX)
connection.connect(sys.argv[1])
print(connection.makefile().readline())
"""


def connected(path):
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(PATIENCE)
    connection.connect(path)
    with connection:
        return connection.makefile("rwb")


def exchange(connection, line):
    connection.write(line)
    connection.flush()
    return json.loads(connection.readline())


def test_the_state_and_the_sockets_are_for_their_owner_alone(fox):
    fox.run({"nodes": {"a": command("true")}}, umask=0)
    path = Path(fox.ok("daemon", "status")["socket"])
    private = [path, path.parent, fox.state, *fox.state.glob("flow.db*")]
    assert [each for each in private if each.stat().st_mode & 0o077] == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_another_user_is_refused_even_if_the_modes_let_them_in(fox):
    path = Path(fox.ok("daemon", "start")["socket"])
    path.chmod(0o666)
    path.parent.chmod(0o711)
    try:
        reply = subprocess.check_output([sys.executable, "-c", STRANGER, path], timeout=PATIENCE)
    finally:
        path.parent.chmod(0o700)
    assert json.loads(reply)["error"]["data"]["code"] == "EPOLICY"


def test_garbage_gets_an_error_and_harms_no_other_client(fox):
    fox.limits(value_size=1000)
    path = fox.ok("daemon", "start")["socket"]
    garbage = {
        b"\xff\xfe\0": "EPARSE",
        b"GET / HTTP/1.1\r": "EPARSE",
        b"9" * 10_000: "EPARSE",
        b"[" * 100_000: "ELIMIT",
        b"[" + b"0," * 100_000 + b"0]": "ELIMIT",
        b'{"jsonrpc": "2.0", "id": 1e999, "method": "flow.list"}': "EARG",
        b'{"jsonrpc": "2.0", "id": "\\ud800", "method": "\\ud800"}': "ENOTFOUND",
        b'{"jsonrpc": "2.0", "id": 1, "method": "skill.list", "params": {"env": {"A": 1e999}}}': "EPARSE",
    }
    with connected(path) as bystander, connected(path) as vandal:
        bystander.write(STATUS[:20])
        bystander.flush()
        assert [exchange(vandal, line + b"\n")["error"]["data"]["code"] for line in garbage] == [*garbage.values()]
        assert exchange(vandal, b"x" * (4 * 1000 + 2**22 + 1))["error"]["data"]["code"] == "ELIMIT"
        assert exchange(bystander, STATUS[20:])["result"]["running"]
