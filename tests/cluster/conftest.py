import pytest

from tests.cluster.rig import Cluster, publish
from tests.cluster.server import ABSENCE, PROGRAM, Server
from tests.fakes import repository


@pytest.fixture(scope="session")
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


@pytest.fixture
def git(fox, tmp_path):
    git = repository(fox)
    fox.write(".gitignore", ".env\n")
    fox.write("foxflow.toml", '[cluster]\nremote = "origin"\n')
    git("init", "-q", "--bare", str(tmp_path / "origin.git"))
    git("remote", "add", "origin", str(tmp_path / "origin.git"))
    publish(git, ".gitignore")
    git("--git-dir", str(tmp_path / "origin.git"), "symbolic-ref", "HEAD", git("symbolic-ref", "HEAD"))
    return git
