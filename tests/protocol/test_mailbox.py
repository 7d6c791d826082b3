"""A push through the mailbox is answered as one through the socket is."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from foxflow.client.blocking import RpcClient
from foxflow.model.errors import FoxflowError, failure
from foxflow.model.workspace import WAKE_FIFO, Workspace
from tests.workbench import PATIENCE, eventually

RECEIPT = {"run_id": "r", "flow_id": "f", "node_id": "n", "ok": True}


def push_and_reply(root, reply):
    """Push where no daemon listens, write this reply to the mailbox, and return what the client makes of it."""
    workspace = Workspace(str(root))
    workspace.create()
    mailbox = root / workspace.mailbox("r-1")
    mailbox.mkdir(parents=True)
    os.mkfifo(mailbox / WAKE_FIFO)
    with open(mailbox / WAKE_FIFO, "r+b", buffering=0), ThreadPoolExecutor() as pool:
        pushed = pool.submit(RpcClient(workspace).push, "r-1", {"a": 1}, run="r", node="n")
        [request] = eventually(lambda: list(mailbox.glob("*.request")))
        value = json.loads(request.read_text())
        (mailbox / "written").write_text(json.dumps(reply))
        (mailbox / "written").rename(request.with_suffix(".reply"))
        assert value == {"a": 1}
        return pushed.result(PATIENCE)


def test_a_push_that_is_taken_gives_its_receipt(tmp_path):
    assert push_and_reply(tmp_path, {"result": RECEIPT}) == RECEIPT


def test_a_push_that_is_refused_raises_its_error(tmp_path):
    with pytest.raises(FoxflowError, match="not a list") as raised:
        push_and_reply(tmp_path, {"error": {"data": failure("ESCHEMA", "not a list")}})
    assert raised.value.code == "ESCHEMA"
