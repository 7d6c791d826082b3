import socket

import pytest

from foxflow.model.errors import FoxflowError


@pytest.fixture
def check_error(evaluator):
    def check_error(schema, value):
        with pytest.raises(FoxflowError) as raised:
            evaluator.call("check", schema, value, "the push")
        return raised.value

    return check_error


def test_each_path_at_fault_is_named(check_error):
    schema = {
        "required": ["ok", "why"],
        "properties": {"findings": {"items": {"type": "string"}}, "level": {"enum": ["low"]}, "ok": {}},
        "additionalProperties": False,
    }
    error = check_error(schema, {"findings": [None], "level": "hi", "okk": True})
    assert error.code == "ESCHEMA"
    assert error.details["problems"] == [
        {"path": "$", "message": "lacks the required keys 'ok', 'why'"},
        {"path": "$.findings[0]", "message": "should be of type string, not null"},
        {"path": "$.level", "message": 'should be one of ["low"], not "hi"'},
        {"path": "$", "message": "should not have the key 'okk'; did you mean 'ok'?"},
    ]
    assert "; $.findings[0]: should be of type string, not null;" in error.message


def test_the_message_is_bounded(check_error):
    error = check_error({"items": {"type": "number"}}, ["x" * 1000] * 1000)
    assert len(error.message) < 4000
    assert error.message.endswith("and more")


def test_a_recursive_schema_reaches_the_deepest_value(evaluator):
    value = []
    for _ in range(199):
        value = [value]
    evaluator.call("check", {"anyOf": [{"type": "null"}, {"type": "array", "items": {"$ref": "#"}}]}, value, "it")


def test_a_declared_dialect_is_used(check_error):
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "string"}]}
    assert check_error(schema, [1]).code == "ESCHEMA"


@pytest.mark.parametrize(
    "schema",
    [
        {"type": 1},
        {"$schema": "http://["},
        {"$ref": "#/a", "a": {"type": 5}},
        {"$ref": "#"},
        {"$schema": []},
        {"$id": "http://[", "$ref": "x"},
    ],
)
def test_an_unusable_schema_is_not_the_fault_of_the_value(check_error, schema):
    assert check_error(schema, 1).code == "EPARSE"


def test_nothing_is_fetched(check_error):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        assert check_error({"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/schema"}, 1).code == "EPARSE"
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("schema", "fits", "fails"),
    [
        ({"pattern": r"^\p{L}+$"}, "é資", "é1"),
        ({"pattern": r"^\d+$"}, "12", "\u0663"),
        ({"pattern": r"^(?<word>\w+)\-\\$"}, "a-\\", "a-\\\n"),
        ({"patternProperties": {r"^\p{Lu}": {"type": "integer"}}}, {"É": 1, "é": ""}, {"É": ""}),
        ({"patternProperties": {r"^\p{Lu}": True}, "additionalProperties": False}, {"É": 1}, {"é": 1}),
        (
            {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": r"\p{L}", "items": {"$ref": "#"}},
            ["é"],
            ["1"],
        ),
    ],
)
def test_patterns_are_ecma_262(evaluator, check_error, schema, fits, fails):
    evaluator.call("check", schema, fits, "the push")
    assert check_error(schema, fails).code == "ESCHEMA"
