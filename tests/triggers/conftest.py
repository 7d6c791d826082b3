import pytest

from tests.triggers.rig import Rig


@pytest.fixture
def rig(fox):
    return Rig(fox)
