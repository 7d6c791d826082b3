import pytest

from tests.hubs.servers import NoServer, Server


def _running(request, tmp_path_factory):
    kind = request.param
    server = NoServer() if kind == "database" else Server(kind, tmp_path_factory.mktemp(kind))
    server.start()
    yield server
    server.stop()


server = pytest.fixture(_running, name="server", params=["database", "redis", "nats"])
broker = pytest.fixture(_running, name="broker", params=["redis", "nats"])
