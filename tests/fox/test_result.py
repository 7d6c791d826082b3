import pytest

from foxflow.executors.agents.adapter import Said
from tests.fox.fixtures import call, offered
from tests.real_agents.scripted_model import Script

SCHEMA = {"type": "object", "required": ["count"], "properties": {"count": {"type": "integer"}}}
TREE = {"type": "array", "items": {"$ref": "#"}}


def answers_when_constrained(*steps):
    constrained = Script(final_text='{"result": {"count": 2}}')
    return lambda request: constrained if "response_format" in request.body else Script(steps, "I counted.")


@pytest.mark.parametrize(
    ("schema", "wrong", "right"),
    [(SCHEMA, {"count": "x"}, {"count": 1}), (TREE, [[1]], [[]]), ({"type": "null"}, 0, None)],
)
def test_a_report_is_repaired_until_it_fits(agent, schema, wrong, right):
    agent.model.script = Script((call("report", result=wrong), call("report", result=right)))
    assert agent.turn(schema=schema).value == right
    assert agent.model_was_sent("should be of type")


def test_the_schema_is_that_of_the_tool(agent):
    agent.model.script = Script(final_text='```json\n{"count": 3}\n```')
    assert agent.turn(schema=SCHEMA).value == {"count": 3}
    [request] = agent.model.requests
    [report] = (tool["function"] for tool in request.body["tools"] if tool["function"]["name"] == "report")
    assert report["parameters"]["properties"]["result"]["properties"] == SCHEMA["properties"]


def test_a_model_that_only_talks_is_asked_for_the_result_alone(agent):
    agent.model.script = answers_when_constrained()
    assert agent.turn(schema=SCHEMA).value == {"count": 2}
    assert offered(agent.model.requests[-1]) == set()
    assert agent.notes_of(Said) == [Said("I counted.")]


def test_it_is_not_asked_for_the_result_alone_after_a_denial(agent):
    agent.model.script = answers_when_constrained("make count")
    assert agent.turn(schema=SCHEMA) == "I counted."


def test_with_no_tools_one_request_gives_the_result(agent):
    agent.model.script = answers_when_constrained()
    assert agent.turn(schema=SCHEMA, tools=[]).value == {"count": 2}
    assert [offered(request) for request in agent.model.requests] == [set()]
