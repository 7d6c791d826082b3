import os
import signal

import pytest

from foxflow.daemon.triggers.queue import MAX_QUEUED
from tests.hubs.servers import PASSWORD, Server, configure
from tests.workbench import eventually, is_alive

GATED = {"hold": {"kind": "gate", "prompt": "Go on?", "when": "inputs.trigger.data == 0"}}


def test_each_event_fires_once_and_in_order_across_a_full_queue_and_a_crash(rig):
    rig.apply()
    rig.call("event.emit", name="tick", data="before it was armed")
    rig.apply({"event": "tick"}, nodes=GATED, output="{{ inputs.trigger.data }}")
    rig.call("event.emit", name="another", data=-1)
    numbers = list(range(MAX_QUEUED + 3))
    for number in numbers:
        rig.call("event.emit", name="tick", data=number)
    eventually(lambda: rig.triggers()[0]["queued"] == MAX_QUEUED)
    rig.call("flow.answer", run="f", node="hold", approve=True)
    eventually(lambda: len(rig.runs()) > 2)
    os.kill(pid := rig.call("daemon.status")["pid"], signal.SIGKILL)
    eventually(lambda: not is_alive(pid))
    assert rig.outputs(len(numbers)) == numbers

    rig.call("trigger.disable", flow="f")
    rig.call("event.emit", name="tick", data="while it was off")
    rig.call("trigger.enable", flow="f")
    rig.call("event.emit", name="tick", data="last")
    assert rig.outputs(len(numbers) + 1) == [*numbers, "last"]


@pytest.fixture
def redis(tmp_path_factory):
    server = Server("redis", tmp_path_factory.mktemp("redis"))
    server.start()
    yield server
    server.stop()


def test_a_broken_trigger_comes_back_with_its_hub_and_repeats_nothing(redis, rig):
    from redis import Redis

    configure(rig.fox, **redis.settings)
    redis.stop()
    [trigger] = rig.apply({"event": "tick"}, output="{{ inputs.trigger.data }}")
    assert (trigger["state"], trigger["last_error"]["code"]) == ("broken", "EIO")
    redis.start()
    eventually(lambda: rig.triggers()[0]["state"] == "armed")
    rig.call("event.emit", name="tick", data=1)
    assert rig.outputs(1) == [1]

    with Redis("127.0.0.1", redis.port, password=PASSWORD, protocol=2) as operator:
        operator.execute_command("ACL", "SETUSER", "default", "-xrange")
        rig.call("event.emit", name="tick", data=2)
        eventually(lambda: rig.triggers()[0]["state"] == "broken")
        operator.execute_command("ACL", "SETUSER", "default", "+xrange")
    assert rig.outputs(2) == [1, 2]
