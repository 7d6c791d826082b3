"""A usage limit only delays. The fakes are refused while `~/limit` holds a time that has not come."""

import time

import pytest

from foxflow.model.envelope import timestamp
from tests.executors.test_land import branch_with, files_on, land
from tests.fakes import fake, install_fakes, repository, turns
from tests.recovery.faults import Faults
from tests.reuse.counting import kill_daemon
from tests.workbench import eventually

REQUEST = """
limit = Path.home() / "limit"
def request():
    if name == "fake" and limit.exists() and time.time() < (resets_at := float(limit.read_text())):
        with (Path.home() / "refused").open("a") as file:
            print(node, file=file)
        hit_limit(resets_at)
"""


@pytest.fixture(autouse=True)
def _fakes(fox):
    install_fakes(fox)


def limited(source="request(); say(name)", **keys):
    return fake(f"{REQUEST}\n{source}", **{"output_mode": "session_summary", **keys})


def set_limit(fox, seconds=3600):
    (fox.home / "limit").write_text(str(time.time() + seconds))


def refused(fox):
    return (fox.home / "refused").read_text().split()


def try_now(fox, run="f"):
    fox.ok("flow", "pause", run)
    fox.ok("flow", "resume", run)


def test_a_limit_amid_100_items_with_the_daemon_killed_fails_none_and_repeats_none(fox):
    source = """
if node == "work.50" and turn == 1:
    Path("draft").write_text(str(time.time() + 3600))
    Path("draft").replace(limit)
request()
with open("done", "a") as file:
    print(node, file=file)
"""
    fox.start({"max_parallel": 4, "nodes": {"work": limited(source, for_each=list(range(100)))}})
    eventually(lambda: fox.states() == {"work": "waiting"})
    before = fox.nodes()["work"]
    assert before["reason"] == "fake has reached a usage limit"
    assert before["items"]["waiting"] == 100 - before["items"]["completed"] > 0
    kill_daemon(fox)
    after = fox.nodes()["work"]
    assert (after["items"], after["resumes_at"]) == (before["items"], before["resumes_at"])

    set_limit(fox, 2)
    try_now(fox)
    fox.ok("flow", "wait", "f")
    assert sorted((fox.root / "done").read_text().split()) == sorted(f"work.{n}" for n in range(100))
    assert len(refused(fox)) <= 4 + 1
    assert fox.nodes()["work"]["attempts"] == 100
    had = turns(fox)
    assert all(had[item][1]["resumed"] == had[item][0]["session"] for item in refused(fox))


def test_a_piped_run_says_that_it_waits(fox):
    (fox.home / "limit").write_text(str(resets_at := int(time.time()) + 3600))
    with fox.spawn("run", fox.flow_file({"nodes": {"a": limited()}})) as waiting:
        assert waiting.stderr.readline() == f"Waiting until {timestamp(resets_at)}: fake has reached a usage limit.\n"
        fox.ok("flow", "stop", "f")
        assert waiting.stderr.read() == ""


def test_a_fix_that_the_clis_own_cap_ends_goes_on_and_is_not_counted_as_made(fox):
    source = """
if turn == 2:
    emit(type="result", subtype="error_max_budget_usd", is_error=True)
    sys.exit(1)
if turn == 3:
    Path("fixed").touch()
push(turn)
"""
    assert fox.run({"nodes": {"a": fake(source, verify={"run": "test -e fixed", "max": 1})}}) == 3


def test_after_a_reboot_another_run_waits_too_or_falls_back(fox):
    set_limit(fox)
    fox.start({"nodes": {"first": limited()}})
    fox.reach(first="waiting")
    Faults(fox).reboot()
    fox.ok("flow", "resume", "f")
    assert fox.ok("flow", "status", "f")["nodes"][0]["state"] == "waiting"
    nodes = {
        "plain": limited(),
        "computed": limited(agent="{{ 'fa' ~ 'ke' }}"),
        "listed": limited(agent=["fake", "spare"]),
    }
    other = fox.start({"name": "other", "nodes": nodes})
    fox.reach(other, plain="waiting", computed="waiting", listed="completed")
    assert (refused(fox), fox.results(other)["listed"]["summary"]) == (["first"], "spare")

    assert fox.ok("flow", "stop", "f")
    fox.reach(first="canceled")
    (fox.home / "limit").unlink()
    try_now(fox, other)
    assert [each["summary"] for each in fox.ok("flow", "wait", other)["output"].values()] == ["fake", "fake", "spare"]


def test_a_fix_of_a_once_node_goes_on_with_its_files_though_the_daemon_was_stopped(fox):
    git = repository(fox)
    source = """
if turn == 1:
    Path("begun").write_text("")
    push("first")
elif turn == 2:
    hit_limit(time.time() + 3)
else:
    assert Path("begun").exists()
    Path("fixed").write_text("")
    (Path.home() / "woke").write_text("yes\\n")
"""
    node = fake(source, once=True, worktree=True, verify="test -e fixed")
    fox.start({"nodes": {"a": node}})
    eventually(lambda: fox.logs(event="node.held"))
    fox.ok("daemon", "stop")
    eventually((fox.home / "woke").exists)
    assert fox.ok("flow", "wait", "f")["output"] == "first"
    assert files_on(git, fox.nodes()["a"]["worktree"]["branch"]) == ["begun", "fixed", "state"]
    _, refusal, last = turns(fox)["a"]
    assert last["resumed"] == refusal["session"]


def test_a_skill_and_the_agent_that_resolves_a_conflict_wait(fox):
    git = repository(fox)
    branch_with(fox, git, "integration", state="theirs\n")
    branch_with(fox, git, "work", state="ours\n")
    fox.write(".agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nTidy up.\n")
    refusing = "hit_limit(time.time() + 1) if turn == 1 else "
    resolve = {"env": fake(refusing + "Path('state').write_text('both')")["env"]}
    nodes = {
        "land": land(resolve=resolve) | {"from": "work"},
        "skill": {"kind": "skill", "skill": "tidy", "needs": "land", "env": fake(refusing + "push(1)")["env"]},
    }
    assert fox.run({"nodes": nodes}) == 1
    assert git("show", "integration:state") == "both"
    assert [[each["resumed"] is not None for each in had] for had in turns(fox).values()] == [[False, True]] * 2


def test_a_node_that_waits_to_retry_says_until_when(fox):
    fox.start({"nodes": {"a": fake("end('it fell over')", retry={"max_attempts": 2, "delay": "1h"})}})
    fox.reach(a="waiting")
    node = fox.nodes()["a"]
    assert ("it fell over" in node["reason"], "resumes_at" in node, "latest" in node) == (True, True, False)
