"""A real keeper, spoken to as a daemon would."""

import asyncio
import os
import shutil
import sys
from contextlib import contextmanager

import psutil
import pytest

from foxflow.keeper import messages
from foxflow.keeper.client import KeeperClient
from foxflow.sockets.directory import socket_directory
from tests.workbench import PATIENCE, command, eventually, is_alive


@pytest.fixture
def with_keeper(fox, monkeypatch):
    monkeypatch.setenv("WORKBENCH", fox.mark)
    workspace = fox.workspace
    workspace.create()

    async def connected(scenario):
        client = KeeperClient(workspace)
        await client.open()
        serving = asyncio.create_task(client.serve(lambda: None))
        await client.hold("run", {})
        try:
            await asyncio.wait_for(scenario(client), PATIENCE)
        finally:
            client.drop("run")
            serving.cancel()
            await asyncio.wait([serving])
            await client.leave(None)

    yield lambda scenario: asyncio.run(connected(scenario))
    shutil.rmtree(socket_directory(workspace))


@contextmanager
def read_at_once(client):
    """The keeper finds all that is sent in this block in one read."""
    keeper = psutil.Process(client.pid)
    keeper.suspend()
    try:
        yield
    finally:
        keeper.resume()


def spec(fox, attempt, **changes):
    """Return the spec of a process that counts its starts."""
    return {
        "argv": ["sh", "-c", "echo started >> starts; exit 7"],
        "cwd": str(fox.root),
        "env": {"PATH": os.defpath},
        "stdin": None,
        "text": None,
        "bell": None,
        "spool": str(fox.root / attempt),
        "spool_limit": 1024,
        "recording": None,
    } | changes


async def run(fox, client, attempt, **changes):
    """Start a process, and return its exit."""
    identity = {"group": "run", "attempt": attempt, "turn": 0}
    await client.call(messages.start, **identity, process=spec(fox, attempt, **changes))
    return (await client.call(messages.watch, **identity, beyond=None, timeout=None))["exit"]


def test_a_repeated_or_late_start_starts_nothing(fox, with_keeper):
    async def scenario(client):
        exits = await asyncio.gather(run(fox, client, "run-1"), run(fox, client, "run-1"))
        assert [each["code"] for each in [*exits, await run(fox, client, "run-1")]] == [7, 7, 7]
        await client.call(messages.release, group="run", attempt="run-1")
        assert (await run(fox, client, "run-1"))["stopped"]
        await client.call(messages.stop, group="run", attempt="run-2", grace=0)
        assert (await run(fox, client, "run-2"))["stopped"]

    with_keeper(scenario)
    assert fox.line("starts") == "started"


def test_a_process_that_cannot_start_has_an_exit_that_says_why(fox, with_keeper):
    async def scenario(client):
        recording = {"path": str(fox.root / "terminal.cast"), "limit": 1024, "secrets": []}
        for attempt, terminal in [("run-1", None), ("run-2", recording)]:
            ended = await run(fox, client, attempt, argv=["true", "x" * 2**22], recording=terminal)
            assert ended["code"] is None
            assert "Argument list too long" in ended["error"]

    with_keeper(scenario)


def test_a_start_does_not_overtake_the_stop_that_was_sent_just_before_it(fox, with_keeper):
    async def scenario(client):
        with read_at_once(client):
            client.notify(messages.stop, group="run", attempt="run-1", grace=0)
            client.notify(messages.start, group="run", attempt="run-1", turn=0, process=spec(fox, "run-1"))
        assert (await run(fox, client, "run-1"))["code"] is None

    with_keeper(scenario)
    assert not (fox.root / "starts").exists()


def test_a_process_inherits_no_descriptor_of_the_keepers(fox, with_keeper):
    list_open = "import os; print(*(fd for fd in range(256) if os.path.exists(f'/dev/fd/{fd}')))"

    async def scenario(client):
        recording = {"path": str(fox.root / "terminal.cast"), "limit": 1024, "secrets": []}
        for attempt, terminal in [("run-1", None), ("run-2", recording)]:
            process = spec(fox, attempt, argv=["sleep", "600"], recording=terminal, bell=str(fox.root / attempt))
            await client.call(messages.start, group="run", attempt=attempt, turn=0, process=process)
        await run(fox, client, "run-3", argv=["true", "x" * 2**22], recording=recording)
        await run(fox, client, "run-4", argv=[sys.executable, "-c", list_open], spool=str(fox.root / "listing"))
        await client.call(messages.sweep, group="run", grace=0)

    with_keeper(scenario)
    assert fox.line("listing.stdout.0") == "0 1 2"


def test_a_watch_ends_at_its_timeout_at_new_output_and_at_the_exit(fox, with_keeper):
    script = "until [ -e print ]; do sleep 0.02; done; printf ab; until [ -e leave ]; do sleep 0.02; done"

    async def scenario(client):
        identity = {"group": "run", "attempt": "run-1", "turn": 0}
        await client.call(messages.start, **identity, process=spec(fox, "run-1", argv=["sh", "-c", script]))
        output, ending = (
            asyncio.create_task(client.call(messages.watch, **identity, beyond=beyond, timeout=None))
            for beyond in (0, None)
        )
        assert (await client.call(messages.watch, **identity, beyond=0, timeout=0.01))["sizes"] == {
            "stdout": 0,
            "stderr": 0,
        }
        fox.write("print", "")
        assert ((await output)["sizes"]["stdout"], ending.done()) == (2, False)
        fox.write("leave", "")
        assert (await ending)["exit"]["code"] == 0

    with_keeper(scenario)


def test_output_that_a_busy_keeper_has_yet_to_read_is_not_silence(fox, with_keeper):
    """Opening a FIFO for a process's stdin keeps the keeper busy for as long as the test likes."""
    script = "until [ -e print ]; do sleep 0.02; done; printf ab; echo > printed; sleep 600"
    os.mkfifo(fifo := fox.root / "fifo")

    async def scenario(client):
        identity = {"group": "run", "attempt": "run-1", "turn": 0}
        await client.call(messages.start, **identity, process=spec(fox, "run-1", argv=["sh", "-c", script]))
        with read_at_once(client):
            watching = asyncio.create_task(client.call(messages.watch, **identity, beyond=0, timeout=0.01))
            await asyncio.sleep(0)
            process = spec(fox, "run-2", stdin=str(fifo), bell=str(fox.root / "bell"))
            client.notify(messages.start, **identity | {"turn": 1}, process=process)
        eventually((fox.root / "bell").exists)
        fox.write("print", "")
        fox.line("printed")
        fifo.open("w").close()
        status = await watching
        await client.call(messages.sweep, group="run", grace=0)
        assert status["sizes"]["stdout"] == 2

    with_keeper(scenario)


def test_keys_go_to_the_turn_that_was_the_latest_when_they_were_sent(fox, with_keeper):
    async def scenario(client):
        recording = {"path": str(fox.root / "terminal.cast"), "limit": 2**16, "secrets": []}
        attempt, reader = {"group": "run", "attempt": "run-1"}, ["sh", "-c", "read line; echo $line > heard"]
        await run(fox, client, "run-1", recording=recording)
        with read_at_once(client):
            client.notify(messages.press, **attempt, keys="early\r", stroke=None)
            client.notify(
                messages.start, **attempt, turn=1, process=spec(fox, "turn-1", argv=reader, recording=recording)
            )
        await client.call(messages.press, **attempt, keys="late\r", stroke=None)
        await client.call(messages.watch, **attempt, turn=1, beyond=None, timeout=None)

    with_keeper(scenario)
    assert fox.line("heard") == "late"


def test_exits_that_share_one_signal_are_all_reported(fox, with_keeper):
    async def scenario(client):
        identities = [{"group": "run", "attempt": f"run-{code}", "turn": 0} for code in range(5)]
        for code, identity in enumerate(identities):
            argv = ["sh", "-c", f"exec >&- 2>&-; echo > {code}; until [ -e leave ]; do sleep 0.02; done; exit {code}"]
            await client.call(messages.start, **identity, process=spec(fox, identity["attempt"], argv=argv))
            fox.line(str(code))  # with its pipes closed, only the signal tells of its exit
        await client.hold("run", {})
        children = psutil.Process(client.pid).children()
        with read_at_once(client):
            fox.write("leave", "")
            eventually(lambda: [child.status() for child in children] == [psutil.STATUS_ZOMBIE] * 5)
        status = [await client.call(messages.watch, **identity, beyond=None, timeout=None) for identity in identities]
        assert [each["exit"]["code"] for each in status] == [0, 1, 2, 3, 4]

    with_keeper(scenario)


def test_more_streams_ending_than_one_poll_returns_are_all_closed(fox, with_keeper):
    async def scenario(client):
        keeper = psutil.Process(client.pid)
        before = keeper.num_fds()
        identities = [{"group": "run", "attempt": f"run-{index}", "turn": 0} for index in range(520)]
        for identity in identities:
            await client.call(messages.start, **identity, process=spec(fox, identity["attempt"], argv=["sleep", "600"]))
        children = keeper.children()
        with read_at_once(client):
            for child in children:
                child.kill()
            eventually(lambda: all(child.status() == psutil.STATUS_ZOMBIE for child in children))
        status = [await client.call(messages.watch, **identity, beyond=None, timeout=None) for identity in identities]
        assert {each["exit"]["code"] for each in status} == {-9}
        eventually(lambda: keeper.num_fds() <= before)

    with_keeper(scenario)


def test_a_process_that_closes_its_streams_is_waited_for(fox):
    fox.build({"a": command("exec >&- 2>&-; echo > closed; until [ -e leave ]; do sleep 0.02; done; exit 3")})
    fox.ok("flow", "start", "f")
    fox.line("closed")
    assert fox.states("f") == {"a": "running"}
    fox.write("leave", "")
    assert "status 3" in fox.fails("EEXEC", "flow", "wait", "f")["message"]


def test_a_keeper_that_is_told_to_terminate_ends_its_processes_first(fox):
    fox.build({"a": command("trap 'echo warned > trapped; exit' TERM; echo $$ > pid; sleep 600 & wait", once=True)})
    fox.ok("flow", "start", "f")
    process, keeper = int(fox.line("pid")), fox.ok("daemon", "status")["keeper_pid"]
    psutil.Process(keeper).terminate()
    eventually(lambda: not is_alive(keeper))
    assert (is_alive(process), fox.line("trapped")) == (False, "warned")
    fox.fails("ELOST", "flow", "wait", "f")
