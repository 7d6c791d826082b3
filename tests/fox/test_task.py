import asyncio

from foxflow.executors.agents.adapter import Denied, Said, Spent
from foxflow.model.waits import Answer
from tests.fox.fixtures import call, offered
from tests.real_agents.scripted_model import Script


def by_prompt(scripts):
    """Each agent follows the script under its own prompt."""
    return lambda request: scripts[next(each for each in request.body["messages"] if each["role"] == "user")["content"]]


def test_a_role_works_with_fewer_tools_and_its_usage_is_added(agent):
    agent.write(".agents/agents/scout.md", "---\ndescription: Finds birds.\n---\nLook closely.\n")
    agent.write("note", "a heron")
    agent.model.script = by_prompt(
        {
            "Do the work.": Script((call("task", role="scout", prompt="Look."),)),
            "Look.": Script((call("read", path="note"),), "One bird."),
        }
    )
    assert agent.turn() == "done"
    first, child, _, last = agent.model.requests
    assert ("scout: Finds birds." in first.text, "Look closely." in first.text) == (True, False)
    assert ("Look closely." in child.text, offered(child)) == (True, {"read", "list", "search"})
    assert ("One bird." in last.text, "a heron" in last.text) == (True, False)
    assert sum(note.usage.input_tokens for note in agent.notes_of(Spent)) == 400
    assert agent.notes_of(Said) == [Said("done")]
    agent.fails("ELIMIT", max_turns=3)


def test_it_gains_no_tool_or_permission_and_goes_two_deep(agent):
    def onward(prompt):
        return Script((call("task", role="helper", prompt=prompt, tools=["task", "shell", "write"]),))

    agent.model.script = by_prompt({"Do the work.": onward("1"), "1": onward("2"), "2": Script(("touch made",))})
    agent.turn(tools=["task", "shell"])
    assert [offered(request) for request in agent.model.requests[:3]] == [
        {"task", "shell"},
        {"task", "shell"},
        {"shell"},
    ]
    assert agent.notes_of(Denied) == [Denied("shell", "touch made")]


def test_the_time_that_a_person_takes_does_not_count(agent):
    def approve_tomorrow(call, objection):
        loop = asyncio.get_running_loop()
        loop.time = lambda today=loop.time: today() + 86400
        return Answer(True, None)

    task = call("task", role="helper", prompt="Make it.", tools=["shell"])
    agent.model.script = by_prompt({"Do the work.": Script((task,)), "Make it.": Script(("touch made",), "Made.")})
    agent.approve = approve_tomorrow
    agent.turn(approval="ask")
    assert agent.returns[-1] == ("Made.", False)


def test_one_that_overruns_is_stopped_and_its_parent_goes_on(agent):
    task = call("task", role="helper", prompt="Wait.", tools=["shell"], timeout=0.5)
    agent.model.script = by_prompt({"Do the work.": Script((task,)), "Wait.": Script(("sleep 86399",))})
    assert agent.turn(allow=["sleep"]) == "done"
    assert agent.model_was_sent("the sub-agent was stopped after")
