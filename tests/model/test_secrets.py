import base64
import json
import re
from urllib.parse import quote, quote_plus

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
        ("pg://db/main?user=ada123&password=hunter%2D2&a=b", "ada123 hunter-2", "ada123 ***"),
        ("jdbc:sqlserver://db;Password=postgres;a=b", "postgres://db;Password=postgres;a=b", "postgres://db;***;a=b"),
        ("https://ghp_0123456789abcdefghij@github.com/a", "as ghp_0123456789abcdefghij", "as ***"),
        ("https://ada-lovelace@host/a?max_tokens=123456", "ada-lovelace 123456", "ada-lovelace 123456"),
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


SECRET = 'p@ss/w>rd?~ "é"+0123456789'


@pytest.mark.parametrize(
    "encoded",
    [
        quote(SECRET),
        quote(SECRET, safe="").lower(),
        quote_plus(SECRET),
        json.dumps(SECRET)[1:-1].replace("/", "\\/"),
        json.dumps(SECRET, ensure_ascii=False)[1:-1].replace(">", "\\u003e"),
        json.dumps(json.dumps(SECRET, ensure_ascii=False)[1:-1], ensure_ascii=False)[1:-1],
    ],
)
def test_a_secret_is_found_in_urls_and_in_other_programs_json(encoded):
    mask = Mask()
    mask.learn({"MY_TOKEN": SECRET})
    assert mask.value({"a": [f"<{encoded}>"]}) == {"a": ["<***>"]}


@given(st.binary(max_size=80), st.binary(max_size=4), st.sampled_from([base64.encodebytes, base64.urlsafe_b64encode]))
def test_a_secret_is_found_in_base64_wherever_it_stands(before, after, encoder):
    mask = Mask()
    mask.learn({"MY_TOKEN": SECRET})
    encoded = encoder(before + SECRET.encode() + after).decode()
    left = mask.value(encoded).replace("\n", "").replace("*", "").rstrip("=")
    assert len(left) <= len(before + after) * 4 / 3 + 3


@given(st.sampled_from(["\r\n", " │\r\n│  ", "\x1b[0m\x1b[12;1H\x1b[38;5;2m", "\x1b(B\x1b[m"]), st.data())
def test_a_wrapped_secret_is_masked_however_the_stream_is_cut_and_the_screen_keeps_its_shape(gap, data):
    secret = "qzvx-7Hk2-Wn9p-Lr4t"
    at = data.draw(st.integers(4, len(secret) - 1))
    text = f"key {secret[:at]}{gap}{secret[at:]} end"
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)))))
    stream = MaskedStream(mask := Mask(spellings=[secret]))
    shown = "".join(stream.feed(text[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True))
    assert mask.value(text) == f"key ***{gap}*** end"
    assert re.fullmatch("key q?z?v?" + re.escape(f"***{gap}*** end"), shown)


@given(
    st.lists(st.sampled_from(["sec", "ret-1", " ", "\n", "│", "▶", "\xa0", "\x1b", "[", "1", "m", "\\", "é", "…"])),
    st.data(),
)
def test_no_output_breaks_the_mask_or_gets_a_whole_secret_past_it(pieces, data):
    stream, text = MaskedStream(mask := Mask(spellings=["secret-1"])), "".join(pieces)
    at = data.draw(st.integers(0, len(text)))
    assert "secret-1" not in mask.value(text) + "|" + stream.feed(text[:at]) + stream.feed(text[at:], final=True)
