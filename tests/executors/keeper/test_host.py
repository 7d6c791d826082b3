"""A real keeper, spoken to as a daemon would."""

import asyncio
import os
import shutil

import pytest

from foxflow.executors.keeper.link import KeeperLink
from foxflow.model.workspace import Workspace
from tests.workbench import PATIENCE


@pytest.fixture
def converse(fox, monkeypatch):
    monkeypatch.setenv("WORKBENCH", fox.mark)
    workspace = Workspace(str(fox.root))
    workspace.create()

    async def linked(conversation):
        link = KeeperLink(workspace)
        await link.open()
        serving = asyncio.create_task(link.serve(lambda: None))
        await link.hold("run", {})
        try:
            await asyncio.wait_for(conversation(link), PATIENCE)
        finally:
            link.drop("run")
            serving.cancel()
            await asyncio.wait([serving])
            await link.leave(None)

    yield lambda conversation: asyncio.run(linked(conversation))
    shutil.rmtree(workspace.socket_directory())


async def run(fox, link, attempt, **changes):
    """Start a process that counts its starts, and give its exit."""
    process = {
        "argv": ["sh", "-c", "echo started >> starts; exit 7"],
        "cwd": str(fox.root),
        "env": {"PATH": os.defpath},
        "stdin": None,
        "spool": str(fox.root / attempt),
        "spool_limit": 1024,
        "recording": None,
    }
    identity = {"group": "run", "attempt": attempt, "turn": 0}
    await link.ask("start", **identity, process=process | changes)
    return (await link.ask("watch", **identity, beyond=None, timeout=None))["exit"]


def test_a_repeated_or_late_start_starts_nothing(fox, converse):
    async def conversation(link):
        exits = await asyncio.gather(run(fox, link, "run-1"), run(fox, link, "run-1"))
        assert [each["code"] for each in [*exits, await run(fox, link, "run-1")]] == [7, 7, 7]
        await link.ask("release", group="run", attempt="run-1")
        assert (await run(fox, link, "run-1"))["stopped"]
        await link.ask("stop", group="run", attempt="run-2", grace=0)
        assert (await run(fox, link, "run-2"))["stopped"]

    converse(conversation)
    assert fox.line("starts") == "started"


def test_a_process_that_cannot_start_has_an_exit_that_says_why(fox, converse):
    async def conversation(link):
        recording = {"path": str(fox.root / "terminal.cast"), "limit": 1024}
        for attempt, host in [("run-1", None), ("run-2", recording)]:
            ended = await run(fox, link, attempt, argv=["true", "x" * 2**22], recording=host)
            assert ended["code"] is None
            assert "Argument list too long" in ended["error"]

    converse(conversation)
