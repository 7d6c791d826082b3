import asyncio
import json

import pytest

pytest.importorskip("temporalio", reason="the `cluster` extra is not installed")

from foxflow.cluster.messages import Asking, Logged, encode_message
from foxflow.cluster.worker.reporter import Reporter


class StallingChannel:
    def __init__(self):
        self.sent, self.stalled = [], asyncio.Event()

    async def send(self, report):
        if not self.stalled.is_set():
            self.stalled.set()
            await asyncio.Future()
        self.sent.append(json.loads(encode_message(report)))


def test_a_canceled_delivery_drops_nothing():
    async def scene():
        reporter = Reporter(channel := StallingChannel(), lambda: "")
        reporter.add(Logged({"text": "not UTF-8: \udcff"}))
        asking = asyncio.create_task(reporter.deliver(Asking("key", {})))
        await channel.stalled.wait()
        asking.cancel()
        await reporter.deliver(Asking("key", None))
        return [(report["number"], [entry["type"] for entry in report["entries"]]) for report in channel.sent]

    assert asyncio.run(scene()) == [(1, ["progress", "asking"]), (2, ["asking"])]
