"""What an agent is spared after a reboot or a lost keeper: the part of its turn that is done, or all of it."""

import pytest

from tests.fakes import fake, install_fakes, progress, repository, turns
from tests.workbench import eventually, script_agent

HOLD = "Path(os.environ['HOME'], f'held-{node}').touch(); wait_for('never')"
FIRST_HOLDS = f"if turn == 1: {HOLD}\n"
HELD_CHECK = 'echo >> "$HOME/held-$FOXFLOW_NODE_ID"; until [ -e "$HOME/go" ]; do sleep 0.02; done'


@pytest.fixture(autouse=True)
def _fakes(fox):
    install_fakes(fox, "[limits]\nexit_grace = '1h'\n")


def interrupt(fox, faults, how, nodes, held=None):
    """Start these nodes, inflict a fault once each is held, and let the run go on."""
    fox.start({"max_parallel": 16, "nodes": nodes})
    eventually(lambda: all((fox.home / f"held-{address}").exists() for address in held or nodes))
    eventually(lambda: all(len(progress(fox, "session", address)) == len(had) for address, had in turns(fox).items()))
    if how == "stop":
        fox.ok("daemon", "stop")
    else:
        getattr(faults, how)()
    if how == "reboot":
        fox.ok("flow", "resume", "f")
    if how != "stop":
        eventually(lambda: fox.logs(event="node.retrying"))
    (fox.home / "go").touch()
    fox.cli("flow", "wait", "f")
    return turns(fox)


@pytest.mark.parametrize("how", ["reboot", "kill_keeper"])
def test_an_agent_in_mid_turn_goes_on_in_its_session(fox, faults, how):
    repository(fox)
    paint = "Path(node).write_text('green' if turn == 3 else 'red')\n"
    nodes = {
        "plain": fake(FIRST_HOLDS + "push(turn)"),
        "files": fake("Path(f'turn-{turn}').touch()\n" + FIRST_HOLDS + "push(Path('turn-1').exists())", worktree=True),
        "forgotten": fake(FIRST_HOLDS + "end('no such session') if resumed else push(turn)"),
        "spare": fake(f"name == 'fake' and end('broken')\nif turn == 2: {HOLD}\npush(name)", agent=["fake", "spare"]),
        "fixing": fake(paint + f"turn == 1 and push('first')\nif turn == 2: {HOLD}", verify="grep -q green fixing"),
        "once": fake(FIRST_HOLDS + "push(turn)", once=True),
    }
    had = interrupt(fox, faults, how, nodes)
    assert fox.results() == {"plain": 2, "files": True, "forgotten": 3, "spare": "spare", "fixing": "first"}
    for address, count in {"plain": 2, "files": 2, "spare": 3, "fixing": 3}.items():
        *_, lost, last = had[address]
        assert (len(had[address]), last["resumed"]) == (count, lost["session"])
        assert last["prompt"].startswith("You were interrupted")
        assert "Do the work." not in last["prompt"]
    assert (had["forgotten"][-1]["resumed"], had["forgotten"][-1]["prompt"][:12]) == (None, "Do the work.")
    assert "starts afresh" in progress(fox, "notice", "forgotten")[0]
    assert (fox.errors()["once"]["code"], len(had["once"])) == ("ELOST", 1)


@pytest.mark.parametrize("how", ["reboot", "kill_keeper", "stop"])
def test_a_result_that_awaits_verify_is_only_checked_again(fox, faults, how):
    counted = "open('program', 'a').write('x'); push('program')"
    nodes = {
        "pushed": fake("push(node)", verify=HELD_CHECK),
        "spoken": fake("say('7')", verify=HELD_CHECK),
        "once": fake("push(node)", verify=HELD_CHECK, once=True),
        "program": script_agent(counted, verify=HELD_CHECK),
        "spent": fake(
            "push(turn)", verify={"run": f"test -e fixed && {{ {HELD_CHECK}; }}; touch fixed; false", "max": 1}
        ),
    }
    had = interrupt(fox, faults, how, nodes)
    assert fox.results() == {"pushed": "pushed", "spoken": 7, "once": "once", "program": "program"}
    assert fox.errors()["spent"]["code"] == "ELIMIT"
    assert {address: len(each) for address, each in had.items()} == {"pushed": 1, "spoken": 1, "once": 1, "spent": 2}
    assert (fox.root / "program").read_text() == "x"
    assert (fox.home / "held-pushed").read_text() == ("\n" if how == "stop" else "\n\n")


def test_an_agent_that_is_lost_after_its_push_leaves_its_result_and_its_session(fox, faults):
    nodes = {
        "checked": fake(f"push(turn)\n{FIRST_HOLDS}", verify="test -e checked || ! touch checked"),
        "plan": fake(f"push(turn); {HOLD}"),
        "build": fake("push(turn)", needs="plan", session="plan"),
    }
    had = interrupt(fox, faults, "reboot", nodes, held=["checked", "plan"])
    assert fox.results() == {"checked": 2, "plan": 1, "build": 1}
    assert had["build"][0]["resumed"] == had["plan"][0]["session"]
    assert had["checked"][1]["resumed"] == had["checked"][0]["session"]
    assert had["checked"][1]["prompt"].startswith("Your work was checked")


def test_a_replaced_daemon_journals_no_checkpoint_twice(fox, faults):
    fox.start({"nodes": {"a": fake("push(turn)", verify=HELD_CHECK)}})
    eventually((fox.home / "held-a").exists)
    faults.kill_daemon()
    (fox.home / "go").touch()
    fox.ok("flow", "wait", "f")
    checkpoints = fox.logs(event="attempt.checkpointed")
    assert [entry["envelope"]["meta"]["awaits_verify"] for entry in checkpoints] == [False, True]
