import pytest

from foxflow.model.errors import FoxflowError
from foxflow.model.language import Language

DATA = {"a": [1], "b": False, "c": None, "d": 0, "rows": [{"n": 2, "t": "<é>"}, {"n": 1, "t": None}]}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ data.a }} {{ data.b }} {{ data.c }} {{ data.d }}", "[1] false null 0"),
        ("{{ data.a }}", [1]),
        ("{{ data.c }}", None),
        ("{{ '1' }}", "1"),
        ("{{ data.d }}\n", "0\n"),
        ({"{{ key }}": ["{{ data.b }}", 1]}, {"{{ key }}": [False, 1]}),
        ("{{ 'x' ~ data.c ~ data.rows[1] }}", 'xnull{"n": 1, "t": null}'),
        ("{{ [true, none, 'a'] | join(',') }}", "true,null,a"),
        ("{{ data.rows | join(' ', attribute='t') }}", "<é> null"),
        ("{{ data.b | string }} {{ data.c | upper }} {{ '%s %02d' | format(true, 1) }}", "false NULL true 01"),
        ("{{ {'z': '<é>', 'a': 1} | tojson }}", '{"z": "<é>", "a": 1}'),
        ("{{ ('<' | e) + '<' }}", "&lt;<"),
        ("{{ data.rows | map(attribute='n') | reverse }}", [1, 2]),
        ("{{ data.rows | selectattr('t') | length }}", 1),
        ("{{ data.rows | groupby('n') | map(attribute='grouper') }}", [1, 2]),
        ("{{ [range(2), (1,), {1: 2}.items(), {1: 2}] }}", [[0, 1], [1], [[1, 2]], {"1": 2}]),
        ("{{ data.c.a.notes | default('none') }} {{ nope.a[0] is defined }}", "none false"),
        ("{{ data.items is defined }} {{ data.a.count is defined }}", "false false"),
        ("{{ data.rows | selectattr('x', 'defined') }}", []),
        ("a{{ 'x' if data.b }}", "a"),
        ("{% for k, v in data.rows[1].items() %}{{ loop.index }}{{ k }}={{ v }} {% endfor %}", "1n=1 2t=null "),
        ("{% set n = namespace(x=0) %}{% for r in data.rows %}{% set n.x = n.x + r.n %}{% endfor %}{{ n.x }}", "3"),
        ("{% macro m(x) %}<{{ x }}>{% endmacro %}{{ m(data.c) }}", "<null>"),
        ("{{ data.rows[0].t.upper()[1:] }}", "É>"),
        ("{# note #}{{ data.d }}.", "0."),
        ("${#x} {{ data.d }} ${#}", "${#x} 0 ${#}"),
        ("{{ data.d }} {# open", "0 {# open"),
        ("{{ data.d }} {#", "0 {#"),
        ("{% raw %}{{ .State }}{% endraw %} {{ '{{ .Id }}' }}", "{{ .State }} {{ .Id }}"),
    ],
)
def test_value(evaluator, source, expected):
    assert repr(evaluator.render(source, DATA)) == repr(expected)


def test_text_is_always_text(evaluator):
    assert evaluator.render(["{{ data.a }}", "{{ data.c }}"], DATA, Language.TEXT) == ["[1]", "null"]


def test_a_key_wins_over_an_attribute(evaluator):
    source = ["{{ data.items }}", "{{ data.keys }}", "{{ data.keys() }}"]
    assert evaluator.render(source, {"items": [1, 2], "keys": "k"}) == [[1, 2], "k", ["items", "keys"]]


@pytest.mark.parametrize("source", ["{{ data }}", "{{ data }}{{ '' }}", "{{.}}", "{{.}}{{/* */}}{{``}}"])
def test_data_is_never_a_template(evaluator, source):
    text = 'it\'s "x" $(touch marker) {{ 1+1 }}\r\n'
    assert evaluator.render(source, text) == text


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("data.a | length > 0", True),
        (" {{ data.a }}\n", [1]),
        ("{{ eq .d 0 }}", True),
        (["{{ data.d }}", "x"], [0, "x"]),
    ],
)
def test_expression(evaluator, source, expected):
    assert evaluator.render(source, DATA, Language.EXPRESSION) == expected


@pytest.mark.parametrize("source", ["{{ data.d }} == 1", "{{ data.b }} and {{ data.b }}", "data.d }} x", "1 2", ""])
def test_what_is_not_one_expression_is_never_taken_for_true(evaluator, source):
    with pytest.raises(FoxflowError) as raised:
        evaluator.render(source, DATA, Language.EXPRESSION)
    assert raised.value.code == "EPARSE"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ data.e }}", "prompt: data.e is missing; choose from a, b, c, d, rows"),
        ({"x": [0, "a {{ data.row.n }}"]}, "prompt.x[1]: data.row is missing; did you mean 'rows'?"),
        ("{{ dat.a }}", "dat is missing; did you mean 'data'?"),
        ("{{ data.items }}", "data.items is missing"),
        ("{{ data.c.x }}", "data.c.x is missing: data.c is null"),
        ("{{ data.a[3] }}", "data.a[3] is missing: data.a has a length of 1"),
        ("{{ [data.e] }}", "data.e is missing"),
        ("{{ data.e is none }}", "data.e is missing"),
        ("{{ data.e | items }}", "data.e is missing"),
        ("{{ range(data.e) }}", "data.e is missing"),
        ("{{ data.a[data.e] }}", "data.e is missing"),
        ("{% if data.e %}{% endif %}", "data.e is missing"),
        ("{{ data.rows | map(attribute='x') }}", ".x is missing; choose from n, t"),
        ("{{ data.a.append(2) }}", "unsafe"),
        ("{{ data.__class__ }}", "is missing"),
        ("{{ range.__globals__ }}", "unsafe"),
        ("{{ range }}", "not a JSON value"),
        ("{{ 1 / data.d }}", "division by zero"),
        ("{{ 'nan' | float }}", "not valid JSON"),
        ("a\n{{ data | lenght }}", "there is no filter 'lenght'; did you mean 'length'? (line 2)"),
        ("{% include 'x' %}", "cannot include"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "too deeply"),
        pytest.param("{{ " + "(" * 5000, "too deeply", id="parentheses"),
    ],
)
def test_error(evaluator, source, message):
    with pytest.raises(FoxflowError) as raised:
        evaluator.render(source, DATA)
    assert raised.value.code == "EPARSE"
    assert raised.value.message.startswith("prompt")
    assert message in raised.value.message
