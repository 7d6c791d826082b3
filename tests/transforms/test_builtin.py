import subprocess
import sys

import pytest

from foxflow.model.errors import FoxflowError
from foxflow.model.settings import load
from foxflow.transforms.base import TransformContext
from foxflow.transforms.registry import TRANSFORMS


@pytest.fixture
def apply(evaluator):
    def apply(name, settings, data, env=None):
        return evaluator.call("transform", load(TRANSFORMS[name], settings), data, TransformContext("/", env or {}))

    return apply


@pytest.mark.parametrize(
    ("name", "settings", "data", "expected"),
    [
        ("passthrough", {}, {"a": [None]}, {"a": [None]}),
        ("template", {"template": "{{ rendered already }}"}, 1, "{{ rendered already }}"),
        ("jq_filter", {"filter": ".id"}, {"id": 9007199254740993}, 9007199254740993),
        ("jq_filter", {"filter": "{a: .}"}, [10**30], {"a": [10**30]}),
        ("jq_filter", {"filter": ".[]"}, [1, 2], [1, 2]),
        ("jq_filter", {"filter": ".[]"}, [], None),
        ("jq_filter", {"filter": ".[]", "all": True}, [1], [1]),
        ("jq_filter", {"filter": ".[]", "all": True}, [], []),
        ("jq_filter", {"filter": ".a # a comment"}, {"a": "é\0"}, "é\0"),
        ("jq_filter", {"filter": ".a # continued \\"}, {"a": 1}, 1),
        ("jq_filter", {"filter": "def tojson: 0; . as $x | $x, 2"}, 1, [1, 2]),
        ("jq_filter", {"filter": "1, halt, 2"}, None, 1),
        ("jq_filter", {"filter": "[env, $ENV]"}, None, [{}, {}]),
        ("regex_extract", {"pattern": r"\d+"}, "a 12 b 3", "12"),
        ("regex_extract", {"pattern": r"(\w)=(\d)", "group": "2"}, "a=1", "1"),
        ("regex_extract", {"pattern": r"(?P<n>\d)", "group": "n", "all": True}, "1 2", ["1", "2"]),
        ("regex_extract", {"pattern": "x", "all": True}, "", []),
        ("regex_extract", {"pattern": r'"a": (\w+)', "group": 1}, {"a": True}, "true"),
        ("split_lines", {}, "a\r\n\nb\n", ["a", "", "b"]),
        ("split_lines", {}, "a\fb\u2028c", ["a\fb\u2028c"]),
        ("split_lines", {}, "", []),
        ("split_lines", {"delimiter": ","}, "a,,b,", ["a", "", "b"]),
        ("split_lines", {}, None, ["null"]),
        ("map_fields", {"mapping": {"a": "b", "b": "a"}}, {"a": 1, "b": 2, "c": 3}, {"b": 1, "a": 2, "c": 3}),
        ("map_fields", {"mapping": {"a": "b"}}, {"a": 1, "b": 2}, {"b": 1}),
        ("map_fields", {"mapping": {"a": "b"}}, {"b": 2}, {"b": 2}),
    ],
)
def test_result(apply, name, settings, data, expected):
    assert repr(apply(name, settings, data)) == repr(expected)


@pytest.mark.parametrize(
    ("name", "settings", "data", "cause"),
    [
        ("jq_filter", {"filter": ".a"}, [1], "Cannot index array"),
        ("jq_filter", {"filter": '"stop here" | halt_error'}, None, "failed: stop here"),
        ("jq_filter", {"filter": "halt_error(1)"}, "why", "failed: why"),
        ("jq_filter", {"filter": ". | nope"}, None, "nope/0 is not defined at line 1, column 5"),
        ("jq_filter", {"filter": "1) | (2"}, None, "syntax error"),
        ("jq_filter", {"filter": ""}, None, "not a valid jq filter"),
        ("jq_filter", {"filter": ".\0"}, None, "NUL"),
        ("regex_extract", {"pattern": "x"}, "abc", 'no match in "abc"'),
        ("regex_extract", {"pattern": "("}, "", "not a valid regular expression"),
        ("regex_extract", {"pattern": "(?P<name>x)", "group": "nam"}, "x", "did you mean 'name'"),
        ("map_fields", {"mapping": {}}, [1], "the data is an array"),
    ],
)
def test_failure(apply, name, settings, data, cause):
    with pytest.raises(FoxflowError, match=cause) as raised:
        apply(name, settings, data)
    assert raised.value.code == "EPARSE"


def test_jq_reads_the_environment_of_the_run(apply):
    for value in ("one", "two"):
        assert apply("jq_filter", {"filter": "[env.A, $ENV.A, env.PATH]"}, 0, {"A": value}) == [value, value, None]


@pytest.mark.parametrize(
    ("name", "settings"), [("split_lines", {"delimiter": ""}), ("map_fields", {"mapping": {"a": "c", "b": "c"}})]
)
def test_settings_that_cannot_work_are_refused(name, settings):
    with pytest.raises(FoxflowError) as raised:
        load(TRANSFORMS[name], settings)
    assert raised.value.code == "EARG"


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("registry", {"jinja2", "jsonschema", "pydantic"}),
        ("evaluator", {"jinja2", "jsonschema"}),
        ("worker", {"asyncio", "jinja2", "jsonschema", "pydantic"}),
        ("inspecting", {"asyncio", "jinja2", "jsonschema", "pydantic"}),
        ("rendering", {"asyncio", "jsonschema", "pydantic"}),
    ],
)
def test_imports_stay_light(module, unwanted):
    script = f"import sys, foxflow.transforms.{module}; print(*sys.modules)"
    assert not unwanted & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
