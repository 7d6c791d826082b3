import pytest

from foxflow.executors.agents.adapter import Said
from tests.harness.den import call, offered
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
def test_a_report_is_repaired_until_it_fits(den, schema, wrong, right):
    den.model.script = Script((call("report", result=wrong), call("report", result=right)))
    assert den.turn(schema=schema).value == right
    assert den.heard("should be of type")


def test_the_schema_is_that_of_the_tool(den):
    den.model.script = Script(final_text='```json\n{"count": 3}\n```')
    assert den.turn(schema=SCHEMA).value == {"count": 3}
    [request] = den.model.requests
    [report] = (tool["function"] for tool in request.body["tools"] if tool["function"]["name"] == "report")
    assert report["parameters"]["properties"]["result"]["properties"] == SCHEMA["properties"]


def test_a_model_that_only_talks_is_asked_for_the_result_alone(den):
    den.model.script = answers_when_constrained()
    assert den.turn(schema=SCHEMA).value == {"count": 2}
    assert offered(den.model.requests[-1]) == set()
    assert den.told(Said) == [Said("I counted.")]


def test_but_not_after_a_denial(den):
    den.model.script = answers_when_constrained("make count")
    assert den.turn(schema=SCHEMA) == "I counted."


def test_with_no_tools_one_request_gives_the_result(den):
    den.model.script = answers_when_constrained()
    assert den.turn(schema=SCHEMA, tools=[]).value == {"count": 2}
    assert [offered(request) for request in den.model.requests] == [set()]
