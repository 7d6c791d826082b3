import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foxflow.model.errors import FoxflowError
from foxflow.model.flowfile.yaml_reader import read_yaml

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def read(text, **options):
    return read_yaml(text, **{"size": 64 * 2**20, "depth": 200} | options)


def refusal(text, **options):
    with pytest.raises(FoxflowError) as caught:
        read(text, **options)
    return caught.value


@pytest.mark.parametrize("text", ["on", "no", "NO", "y", "1:30", "2026-01-05", "1_000", "0b1", "1.2.3", "=", "<<", "٣"])
def test_what_only_yaml_1_1_converts_stays_text(text):
    assert read(f"a: {text}").value == {"a": text}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *{"010": 10, "0o10": 8, "0xfF": 255, "+1": 1, "9007199254740993": 9007199254740993}.items(),
        *{"1e3": 1000.0, ".5": 0.5, "1.10": 1.1, "True": True, "FALSE": False, "~": None, "": None}.items(),
        *{"'1'": "1", "|-\n  1": "1", "!!str 1": "1", "!!float 1": 1.0, "!!int '1'": 1}.items(),
    ],
)
def test_scalars_follow_the_core_schema(text, value):
    document = read(f"a: {text}")
    assert (repr(document.value["a"]), document.problems) == (repr(value), [])


@pytest.mark.parametrize(
    "text",
    [".inf", "-.INF", ".nan", "1e999", "!!binary aGk=", "!!set {x}", "!Ref x", "! grep x", "!!int x", "{<<: 1}"],
)
def test_what_json_cannot_hold_is_a_problem_on_its_line(text):
    assert [line for line, _ in read(f"a: 1\nb: {text}\n").problems] == [2]


@pytest.mark.parametrize("prefix", ["", "0x"])
def test_an_integer_too_long_to_print_is_a_problem(prefix):
    assert read(prefix + "9" * 5000).problems


def test_keys_are_the_text_that_was_typed():
    document = read("{1: a, on: a, true: a, 1.10: a, null: a, '<<': a}")
    assert list(document.value) == ["1", "on", "true", "1.10", "null", "<<"]


def test_verbatim_depends_on_where_an_alias_is_used():
    document = read("x: &x [1.10, true, 010]\nrun: *x\n", verbatim=lambda path: path[0] == "run")
    assert document.value == {"x": [1.1, True, 10], "run": ["1.10", "true", "010"]}


@pytest.mark.parametrize("text", ["a: 1\nb: 2\na: 3\n", '{"a": 1,\n"b": 2,\n"a": 3}'])
def test_a_repeated_key_names_both_lines(text):
    assert read(text).problems == [(3, "the key 'a' is on line 1 and again on line 3")]


def test_own_keys_win_over_merged_ones_and_earlier_merges_over_later():
    document = read("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\n")
    assert (document.value["c"], document.problems) == ({"x": 3, "y": 1, "z": 2}, [])
    assert [document.line(("c", key)) for key in "xyz"] == [4, 1, 2]


@pytest.mark.parametrize(
    ("path", "line"),
    [((), 3), (("a", 1), 5), (("a", 1, "c"), 6), (("a", 9), 3), (("a", 0, "x"), 4), (("d",), 7), (("d", 0), 4)],
)
def test_lines_in_a_file_saved_on_windows(path, line):
    text = "\ufeff---\n# note\na: &a\n  - 1\n  - b: 2\n    c: 3\nd: *a\n".replace("\n", "\r\n")
    assert read(text).line(path) == line


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n"])
def test_an_empty_document_is_null(text):
    assert read(text).value is None


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a:\n\tb: 1\n", 2, "not tabs"),
        ("a:\n  b: 1\n\tc: 1\n", 3, "not tabs"),
        ("a: 1\nb: {{ x }}\n", 2, "begins with {{"),
        ("a: 1\nb: {{ x | f('y') }} and more\n", 2, "begins with {{"),
        ("run: [echo, {{ x }}]\n", 1, "begins with {{"),
        ("run: [echo, --to={{ x }}]\n", 1, "contains {{"),
        ("a: Use when: needed\n", 1, "needs quotes"),
        ("a: 'open\nb: 1\n", 2, "from line 1"),
        ("a: 1\nb:\xa02\n\nc: 3\n", 2, "no-break space"),
        ("a:\xa01\nb: 2\n", 2, "line 1 has a no-break space"),
        ("```yaml\na: 1\n```\n", 1, "code fence"),
        ("a: 1\n---\nb: 2\n", 2, "second document"),
        ("a: &base 1\nb: *bsae\n", 2, "did you mean 'base'"),
        ("ééé: 1\nb: \x1b\n\n\n", 2, "U+001B"),
        ("a: !%ed%a0%80 1", 1, "UTF-8"),
    ],
)
def test_a_syntax_error_gives_its_line_and_cause(text, line, cause):
    error = refusal(text)
    assert (error.code, error.details) == ("EPARSE", {"line": line})
    assert cause in error.message


def chain(link, length):
    return "a0: &a0 {}\n" + "".join(f"a{n + 1}: &a{n + 1} {link.replace('*', f'*a{n}')}\n" for n in range(length))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        pytest.param(chain("[*, *, *, *]", 40), "limits.file_size", id="alias bomb"),
        pytest.param(chain("{<<: [*, *]}", 80), "limits.file_size", id="merge bomb"),
        pytest.param(chain("[*]", 200), "limits.value_depth", id="nested by aliases"),
        pytest.param("&a [*a]", "limits.value_depth", id="recursive"),
        pytest.param("[" * 100_000, "limits.value_depth", id="unclosed"),
        pytest.param("[" * 100_000 + "]" * 100_000, "limits.value_depth", id="closed"),
        pytest.param("- " * 100_000, "limits.value_depth", id="blocks"),
    ],
)
def test_limits_are_named(text, limit):
    error = refusal(text)
    assert error.code == "ELIMIT"
    assert limit in error.message


def test_limits_are_exact():
    assert read("[[1]]", size=5, depth=2).value == [[1]]
    assert refusal("[[1]]", size=4).code == refusal("[[1]]", depth=1).code == "ELIMIT"


def test_merging_adds_no_depth():
    assert read(chain("{<<: *}", 300)).value["a300"] == {}


def test_json_that_libyaml_would_refuse_or_change():
    value = {"k" * 2000: "😀", "b": ["\x7f\x85\u2028", 1e22]}
    for escaped in (True, False):
        document = read("\t" + json.dumps(value, indent="\t", ensure_ascii=escaped))
        assert (document.value, document.line(("b", 1))) == (value, 5)


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)
pieces = [*"[]{},\n\t\"'\\#|>?%!\r\x85\ud800\ufeffa1", ": ", "- ", "  ", "&a ", "*a ", "<<: ", "---\n", "!!int "]


@quick
@given(values, st.sampled_from([None, 2, "\t"]), st.booleans())
def test_json_reads_as_json(value, indent, escaped):
    document = read(json.dumps(value, indent=indent, ensure_ascii=escaped))
    assert (repr(document.value), document.problems) == (repr(value), [])


@quick
@given(st.text() | st.lists(st.sampled_from(pieces)).map("".join))
def test_any_text_is_json_or_a_refusal(text):
    with suppress(FoxflowError):
        json.dumps(read(text).value, allow_nan=False)
