import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foxflow.model.errors import FoxflowError
from foxflow.model.language import Language, Reference, Snippet, dotted


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("{{ nodes.a.data[i].x }} {{ nodes['b c'].data[0] }}", {"nodes.a.data", "i", "nodes.b c.data[0]"}),
        ("{{ nodes[x].data }} {{ env.get('A') }}", {"nodes", "x", "env"}),
        ("{% for x in data if x.ok %}{{ x.a }}{{ loop.index }}{% endfor %}{{ x.b }}", {"data", "x.b"}),
        ("{% set data = data.a %}{{ data.b }}{{ range(n) }}", {"data.a", "n"}),
        ("{% macro m(a, b=c) %}{{ a }}{{ d }}{% endmacro %}{% with e = f %}{{ m(e) }}{% endwith %}", {"c", "d", "f"}),
        ("{{ a.b | default(c) }}{% if d is defined %}{{ d.e }}{% endif %}", {"a.b?", "c", "d?", "d.e?"}),
        ("{{.NodeID}}{{range .a}}{{.b}}{{$.c}}{{end}}{{.}}", {"node.id", "data.a", "data.c", "data"}),
        ("{{ 9 ** (9 ** 99) }}", set()),
    ],
)
def test_names(evaluator, source, names):
    faults, references = evaluator.read(source)
    assert not faults
    assert {dotted(each.name) + "?" * each.guarded for each in references} == names


def test_a_hyphenated_label_gets_a_hint(evaluator):
    reading = evaluator.read("nodes.code-review.data", Language.EXPRESSION)
    assert reading.references == [Reference(("key",), ("nodes", "code"), False, "nodes['code-review']")]


@pytest.mark.parametrize(("source", "reads"), [("env.A", True), ("$ENV.A", True), (".env", False), ("$env", False)])
def test_jq_reports_the_environment(evaluator, source, reads):
    assert [each.name for each in evaluator.read(source, Language.JQ).references] == [("env",)] * reads


@pytest.mark.parametrize(
    ("language", "source", "path", "message"),
    [
        (Language.VALUE, {"a": ["ok", "{{ x"]}, "key.a[1]", "unexpected end"),
        (Language.TEXT, "{% if x %}{{ x is od }}{% endif %}", "key", "did you mean 'odd'"),
        (Language.TEXT, "token: ${{ env.NPM_TOKEN }}", "key", "{% raw %}${{ env.NPM_TOKEN }}{% endraw %}"),
        (Language.TEXT, "if: ${{ !cancelled() }}", "key", "GitHub Actions"),
        (Language.TEXT, "{#if ok}{{ data }}{/if} {# a note #}", "key", "{% raw %}"),
        (Language.SCHEMA, {"pattern": "(?P<python>a)"}, "key.pattern", "regex"),
        (Language.EXPRESSION, "a ==", "key", "unexpected"),
        (Language.JQ, ".a |", "key", "syntax error"),
        (Language.REGEX, "a{99999999999}", "key", "regular expression"),
        (Language.SCHEMA, {"type": "strin"}, "key.type", '"string"'),
        (Language.SCHEMA, {"pattern": "("}, "key.pattern", "regex"),
        (Language.SCHEMA, 3, "key", "object or boolean"),
        (Language.SCHEMA, {"items": {"$ref": "#/$defs/x"}}, "key.items.$ref", "leads nowhere"),
    ],
)
def test_fault(evaluator, language, source, path, message):
    [(at, fault)] = evaluator.read(source, language).faults
    assert dotted(at) == path
    assert message in fault


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{% raw %}${{ env.A }} {#if ok}{% endraw %}{# a note #}", "${{ env.A }} {#if ok}"),
        ("{{ '$' }}{{ env.A }} ${{ data }}", "$a $5"),
        ("{#if ok}{{ data }}{/if}", "{#if ok}5{/if}"),
    ],
)
def test_quoted_code_arrives_when_it_is_written_as_advised(evaluator, source, text):
    assert not evaluator.read(source).faults
    assert evaluator.render(source, 5, env={"A": "a"}) == text


def test_many_snippets_keep_their_own_paths(evaluator):
    snippets = [Snippet((n,), Language.EXPRESSION, f"data[{n % 250}]") for n in range(5000)]
    found = [(each.at, each.name) for reading in evaluator.call("inspect", snippets) for each in reading.references]
    assert found == [((n,), ("data", n % 250)) for n in range(5000)]


WORDS = """{{ }} {% %} {# #} {{- -}} . .a $ $x := = , | ( ) [ ] " ' ` \\ 1 0x data if else end range with for in
set endfor len index printf "%d" default ~ /* */ é""".split()  # noqa: SIM905
fragments = st.lists(st.sampled_from(WORDS) | st.text(max_size=2), max_size=8).map(" ".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(fragments | fragments.map("{{{{ {} }}}}".format), st.sampled_from([Language.VALUE, Language.EXPRESSION]))
def test_any_text_gives_a_result_or_eparse(evaluator, source, language):
    faults = evaluator.read(source, language).faults
    try:
        evaluator.render(source, {"a": [1]}, language)
    except FoxflowError as error:
        code = error.code
    else:
        code = None
    assert code == "EPARSE" or not (code or faults)
