import json
import shutil
import subprocess

import pytest

from tests.workbench import PATIENCE


@pytest.fixture
def socat(fox):
    if not shutil.which("socat"):
        pytest.skip("socat is not installed")
    address = f"UNIX-CONNECT:{fox.ok('daemon', 'start')['socket']}"

    def send(*messages):
        lines = "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in messages)
        argv = ["socat", "-t", str(PATIENCE), "-", address]
        printed = subprocess.run(argv, input=lines, capture_output=True, text=True, check=True).stdout
        return [json.loads(line) for line in printed.splitlines()]

    return send


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def test_a_flow_is_built_run_and_followed_over_the_socket(socat):
    socat(request("flow.create", name="f"))
    socat(request("flow.add_node", flow="f", label="a", kind="exec", config={"run": ["cat"]}))
    inputs = ["x" * 200_000]
    [reply] = socat(request("flow.start", "mine", flow="f", input=inputs, wait=True))
    assert (reply["jsonrpc"], reply["id"], reply["result"]["output"]) == ("2.0", "mine", inputs)
    *entries, reply = socat(request("flow.logs", run="f", follow=True))
    assert {entry["method"] for entry in entries} == {"flow.log"}
    assert entries[-1]["params"]["meta"]["final"]
    assert reply["id"] == 1


def test_a_bad_request_gets_its_error_and_the_connection_goes_on(socat):
    replies = socat(
        "{broken",
        "",
        [],
        request("flow.lsit", 2),
        request("flow.create", 3),
        request("flow.show", 4, flow="absent"),
        request("flow.list", 5),
    )
    errors = {
        (reply["id"], reply["error"]["code"], reply["error"]["data"]["code"]) for reply in replies if "error" in reply
    }
    assert errors == {
        (None, -32700, "EPARSE"),
        (None, -32600, "EARG"),
        (2, -32601, "ENOTFOUND"),
        (3, -32602, "EARG"),
        (4, -32000, "ENOTFOUND"),
    }
    assert [reply["result"] for reply in replies if "result" in reply] == [{"flows": []}]


def test_batches_notifications_and_repeats(socat):
    notification = {"jsonrpc": "2.0", "method": "flow.create", "params": {"name": "quiet"}}
    assert socat(notification) == []
    create = request("flow.create", name="f", meta={"request": "once"})
    [[first, again, listed]] = socat([create, notification, create, request("flow.list")])
    assert first == again
    assert {flow["name"] for flow in listed["result"]["flows"]} == {"quiet", "f"}
