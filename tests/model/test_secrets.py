import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foxflow.model.secrets import Mask, MaskedStream


def test_a_variable_is_secret_by_its_name_or_by_declaration():
    mask = Mask(["DB_URL"])
    mask.learn({"DB_URL": "pg", "OPENAI_API_KEY": "sk-one", "github_token": "gh-two", "PGPASSWORD": "three3"})
    mask.learn({"MAX_TOKENS": "100000", "USE_TOKEN": "true", "KEYBOARD": "qwerty", "EMPTY_SECRET": "       "})
    assert mask.text("pg sk-one gh-two three3 100000 true qwerty") == "*** *** *** *** 100000 true qwerty"


def test_a_secret_is_found_line_by_line_and_inside_json():
    mask = Mask()
    mask.learn({"PRIVATE_KEY": 'first "line"\nsecond line\n'})
    assert mask.text('first "line"\r\nsecond line') == "***\r\n***"
    assert mask.text(json.dumps('first "line"\nsecond line')) == '"***"'


@given(st.lists(st.text("abc", min_size=4, max_size=8), min_size=1, max_size=3), st.data())
def test_however_a_stream_is_cut_at_most_three_characters_of_a_secret_show(secrets, data):
    text = "".join(data.draw(st.lists(st.sampled_from([*secrets, "a", "b", "x", "ab"]), max_size=8)))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    stream = MaskedStream(mask := Mask(spellings=secrets))
    shown = "".join(stream.feed(text[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True))
    assert re.fullmatch(mask.text(text).replace("***", r"[abc]{0,3}\*{3}"), shown + stream.feed("", final=True))


def test_what_a_cut_leaves_of_a_secret_is_masked():
    mask = Mask(spellings=["abababcdef"])
    assert mask.text('ababababc… …bcdef, string ("ababab...)') == 'ab***… …***, string ("***...)'
    assert mask.text("aba… …def ababab bcdef") == "aba… …def ababab bcdef"


@pytest.mark.parametrize(
    ("url", "printed", "masked"),
    [
        ("pg://ada:hunter-two@db/main", "as hunter-two", "as ***"),
        ("redis://:p%40ss%2Fword@db", "p%40ss%2Fword is p@ss/word", "*** is ***"),
        ("https://ada:p@ssword@host/a@b", "https://ada:p@ssword@host/a@b", "https://ada:***@host/a@b"),
        ("pg://ada:pw@db", "pwd gave pg://ada:pw@db", "pwd gave pg://ada***db"),
        ("pg://postgres:postgres@db", "FROM postgres at pg://a:postgres@db", "FROM postgres at pg://a***db"),
        ("http://localhost:808080/a@b ssh://ada@host:222222", "808080 222222", "808080 222222"),
    ],
)
def test_a_password_in_a_url_is_a_secret_whatever_the_variable_is_called(url, printed, masked):
    mask = Mask()
    mask.learn({"PLACE": url})
    assert mask.text(printed) == masked


def test_keys_and_numbers_are_masked_too_and_no_entry_is_lost():
    mask = Mask(spellings=["first-secret", "second-secret", "730192", "1"])
    value = {"Bearer first-secret": 730192, "Bearer second-secret": 1, "step 1": True}
    assert mask.value(value) == {"Bearer ***": "***", "Bearer *** 1": 1, "step 1": True}
