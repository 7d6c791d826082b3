import pytest

from tests.cluster.rig import Cluster
from tests.cluster.server import ABSENCE, PROGRAM, Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    pytest.importorskip("temporalio", reason="the `cluster` extra is not installed")
    if not PROGRAM:
        pytest.skip(ABSENCE)
    with Server(tmp_path_factory.mktemp("temporal")) as running:
        yield running


@pytest.fixture
def cluster(fox, server, tmp_path):
    made = Cluster(fox, server, tmp_path)
    yield made
    made.close()
