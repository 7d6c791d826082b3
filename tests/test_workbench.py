"""A wait that fails says what it last saw."""

from functools import partial

import pytest

from tests import workbench
from tests.workbench import command, eventually


def failure_of(wait, *arguments, **keywords):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workbench, "PATIENCE", 0.05)
        with pytest.raises(AssertionError) as caught:
            wait(*arguments, **keywords)
    return str(caught.value)


def test_it_gives_the_condition_its_last_value_and_its_variables(tmp_path):
    seen = ["one", "two"]
    message = failure_of(eventually, lambda: seen[2:])
    assert message.splitlines()[:3] == [
        "still false after 0.05 s: message = failure_of(eventually, lambda: seen[2:])",
        "last value: []",
        "seen = ['one', 'two']",
    ]
    assert f"self = {tmp_path}/gone, which does not exist" in failure_of(eventually, (tmp_path / "gone").exists)
    assert "partial(<class 'int'>, '0')" in failure_of(eventually, partial(int, "0"))


def test_it_gives_a_files_text_and_starts_no_daemon(fox):
    fox.write("note", "half a li")
    message = failure_of(fox.line, "note")
    assert f"path = {fox.root}/note, which ends with 'half a li'" in message
    assert "runs unknown: no daemon is listening" in message
    assert fox.processes() == []


def test_it_gives_the_states_of_the_nodes_and_the_end_of_the_log(fox):
    run_id = fox.start({"nodes": {"ask": {"kind": "gate"}, "broken": command("exit 3")}})
    fox.reach(ask="waiting", broken="errored")
    with (fox.root / ".foxflow/daemon.log").open("a") as log:
        log.write("the last line\n")
    message = failure_of(fox.line, "never")
    assert f"run {run_id}: running\n    ask: waiting\n    broken: errored (" in message
    assert "the last line" in message.partition("daemon.log ends with:")[2]
    assert "-m foxflow.daemon" in message
