import pytest

from tests.web.rig import serving
from tests.workbench import Workbench


@pytest.fixture(scope="session")
def fox(tmp_path_factory):
    """One workspace and one server for all these tests, each of which has a flow of its own."""
    workbench = Workbench(tmp_path_factory.mktemp("web"))
    (workbench.root / ".foxflow").mkdir()
    yield workbench
    workbench.close()


@pytest.fixture(scope="session")
def url(fox):
    with serving(fox) as printed:
        yield printed
