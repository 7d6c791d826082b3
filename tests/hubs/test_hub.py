"""What every hub promises."""

import asyncio
import functools
import shutil
from contextlib import aclosing, asynccontextmanager

import pytest
import uvloop

from foxflow.bus.hubs.hub import LARGEST_PAYLOAD, PAGE, UnreachableError
from foxflow.engine.runtime.hubs import HubPool
from foxflow.engine.store.database import Database
from foxflow.model.errors import FoxflowError
from foxflow.model.hub import HubSettings
from tests.hubs.servers import ENV
from tests.workbench import PATIENCE, eventually


def in_a_loop(test):
    return functools.wraps(test)(lambda **fixtures: uvloop.run(asyncio.wait_for(test(**fixtures), PATIENCE)))


@asynccontextmanager
async def opened(server, folder, env=ENV, **settings):
    async with Database.open(str(folder / "flow.db")) as database:
        committing = asyncio.create_task(database.serve())
        try:
            async with HubPool(database).open(HubSettings(**server.settings | settings), env) as hub:
                yield hub
        finally:
            committing.cancel()


async def first(count, emissions):
    async with aclosing(emissions):
        return [await anext(emissions) for _ in range(count)]


def watches(hub):
    """A queue that gets an entry whenever the hub begins to wait for more."""
    begun, watch = asyncio.Queue(), hub._watch
    hub._watch = lambda after: (begun.put_nowait(after), watch(after))[1]
    return begun


@in_a_loop
async def test_reading_goes_on_from_a_stored_position(server, tmp_path):
    payloads = [None, "é\n", {"big": 2**70}, "x" * (LARGEST_PAYLOAD - 2), *range(PAGE)]
    async with opened(server, tmp_path) as hub:
        await hub.publish("early", "a", 0)
        start = await hub.position()
        for number, payload in enumerate(payloads):
            await hub.publish(f"e{number}", "ab"[number % 2], payload)
    async with opened(server, tmp_path) as hub:
        read = await first(len(payloads), hub.read(start))
        assert [each.data for each in read] == payloads
        assert [each.id for each in await first(2, hub.read(read[1].position, "b"))] == ["e3", "e5"]
        assert await hub.position() == read[-1].position
        with pytest.raises(FoxflowError, match="payload may have"):
            await hub.publish("huge", "a", "x" * LARGEST_PAYLOAD)


@in_a_loop
async def test_an_id_is_published_once_even_across_a_restart(server, tmp_path):
    async with opened(server, tmp_path) as hub:
        start = await hub.position()
        await asyncio.gather(hub.publish("one", "a", 1), hub.publish("one", "a", 1))
        server.stop()
        server.start()
        await hub.publish("one", "a", 1, patience=PATIENCE)
        await hub.publish("two", "a", 2)
        assert [each.data for each in await first(2, hub.read(start))] == [1, 2]


@in_a_loop
async def test_many_readers_share_a_watch_and_outlast_the_one_that_holds_it(server, tmp_path):
    async with opened(server, tmp_path) as hub:
        start, begun = await hub.position(), watches(hub)
        watcher = asyncio.create_task(first(1, hub.read(start)))
        await begun.get()
        readers = asyncio.gather(*(first(3, hub.read(start)) for _ in range(40)))
        watcher.cancel()
        for number in range(3):
            await begun.get()
            await hub.publish(f"e{number}", "a", number)
        assert {tuple(each.data for each in read) for read in await readers} == {(0, 1, 2)}
        assert begun.qsize() < 20


@in_a_loop
async def test_old_events_are_trimmed(server, tmp_path):
    async with opened(server, tmp_path, keep=1.0) as hub:
        start = await hub.position()
        await hub.publish("old", "a", None)
        while (await first(1, hub.read(start)))[0].id == "old":
            await hub.publish(f"after-{await hub.position()}", "a", None)
            await asyncio.sleep(0.1)


@in_a_loop
async def test_a_record_that_is_not_json_is_passed_over(server, tmp_path):
    async with opened(server, tmp_path) as hub:
        start = await hub.position()
        for number, payload in enumerate(["", "{", "[" * 100_000, "7"]):
            await hub._append(f"e{number}", "a", payload)
        assert (await first(1, hub.read(start)))[0].data == 7


@in_a_loop
async def test_a_reader_and_a_publisher_ride_through_an_outage(broker, tmp_path, caplog):
    async with opened(broker, tmp_path) as hub:
        start, begun = await hub.position(), watches(hub)
        reader = asyncio.create_task(first(1, hub.read(start)))
        await begun.get()
        broker.stop()
        with pytest.raises(UnreachableError):
            await hub.publish("refused", "a", None)
        publisher = asyncio.create_task(hub.publish("patient", "a", None, patience=PATIENCE))
        await asyncio.to_thread(eventually, lambda: caplog.text.count("trying again") >= 2)
        broker.start()
        await publisher
        assert (await reader)[0].id == "patient"


@in_a_loop
async def test_a_server_that_lost_its_data_leaves_no_reader_deaf(broker, tmp_path):
    async with opened(broker, tmp_path) as hub:
        await hub.publish("lost", "a", None)
        start = await hub.position()
        broker.stop()
        shutil.rmtree(broker.folder)
        broker.folder.mkdir()
        broker.start()
        if broker.kind == "nats":  # its positions begin again, where those of Redis follow the clock
            with pytest.raises(FoxflowError, match="has lost its events"):
                await first(1, hub.read(start))
        else:
            await hub.publish("new", "a", None)
            assert (await first(1, hub.read(start)))[0].id == "new"


@in_a_loop
async def test_a_wrong_password_is_no_outage_and_is_not_shown(broker, tmp_path):
    async with opened(broker, tmp_path, {"HUB_PASSWORD": "hunter2"}) as hub:
        with pytest.raises(FoxflowError, match=f"127.0.0.1:{broker.port} refused") as raised:
            await hub.publish("one", "a", None, patience=PATIENCE)
    assert "hunter2" not in str(raised.value)
