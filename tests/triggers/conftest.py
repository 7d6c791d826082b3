import pytest

from tests.triggers.rig import Rig


@pytest.fixture
def rig(fox):
    """Triggers are switched off at the end, or one might start a run while the workbench is closing."""
    rig = Rig(fox)
    yield rig
    if rig.is_up():
        for flow in {trigger["flow"] for trigger in rig.triggers(None)}:
            rig.call("trigger.disable", flow=flow)
