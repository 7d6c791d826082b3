"""What was stored by each release opens whole. `scripts/database_fixture.py` wrote the fixtures."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.releases.views import common_part, views


@pytest.mark.parametrize("release", ["format-1"])
def test_an_earlier_database_opens_whole_and_its_open_run_goes_on(fox, release):
    fixture = Path(__file__).with_name(release)
    (fox.root / ".foxflow").mkdir()
    with closing(sqlite3.connect(fox.root / ".foxflow" / "flow.db")) as database:
        database.executescript(fixture.with_suffix(".sql").read_text())
    then = json.loads(fixture.with_suffix(".json").read_text())
    assert common_part(then, views(fox)) == then

    assert fox.ok("flow", "status", "open")["run_state"] == "paused"
    fox.write("go", "")
    fox.ok("flow", "start", "open", env={"WHO": "the caller"})
    fox.ok("flow", "answer", "open", "--node", "loop.2/ask", "--data", {"done": True})
    assert fox.ok("flow", "wait", "open")["output"] == {
        "loop": {"done": True},
        "pushed": [{"kept": True}],
        "busy": "the caller",
    }
    assert (fox.root / "started").read_text() == "busy\n"

    fox.fails("EEXEC", "flow", "start", "ended", "--wait")
    assert fox.nodes("ended")["large"]["source"]["by"] == "cache"
