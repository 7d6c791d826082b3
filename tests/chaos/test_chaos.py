from collections import Counter

import pytest

from tests.chaos.orders import HANDSHAKES, ONCE_A_RUN, shuffled
from tests.chaos.trial import trial, undisturbed


@pytest.mark.long
def test_a_kill_at_each_step_and_at_random_changes_nothing(tmp_path):
    calm = undisturbed(tmp_path / "calm")
    tally = trial(tmp_path / "chaos", shuffled(seed=0, per_step=1, at_random=4), calm, seed=0)
    assert tally.violations == []
    assert tally.kills == Counter([*HANDSHAKES, *ONCE_A_RUN], random=4)
    assert tally.accidents.keys() == {"marker", "temporary directory", "freeze", "reboot"}
