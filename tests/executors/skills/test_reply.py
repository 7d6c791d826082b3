import json

import pytest

from foxflow.executors.skills.reply import read_reply
from foxflow.model.errors import FoxflowError, failure


@pytest.mark.parametrize(
    "data",
    [
        None,
        [1],
        {"status": "error", "error": "mine"},
        {"version": 1, "status": "ok"},
        {"version": 1, "status": "ok", "data": 1, "mine": 2},
    ],
)
def test_data_is_not_taken_for_an_envelope(data):
    assert read_reply(json.dumps(data), "a") == data


def test_an_envelope_is_unwrapped():
    assert read_reply('{"version": 1, "status": "ok", "data": [1]}\r\n', "a") == [1]


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (failure("EARG", "no", key=1), failure("EARG", "no", key=1)),
        ({"code": "QUOTA", "message": "no"}, {"code": "EEXEC", "message": "no", "details": {"code": "QUOTA"}}),
        ("no", failure("EEXEC", "no")),
        (None, failure("EEXEC", "skill 'a' failed without saying why")),
    ],
)
def test_an_error_envelope_is_raised(error, raised):
    with pytest.raises(FoxflowError) as caught:
        read_reply(json.dumps({"version": 1, "status": "error", "error": error}), "a")
    assert caught.value.failure == raised


@pytest.mark.parametrize(("stdout", "shown"), [("\n", "printed nothing"), ("Working\n{}", "Working"), ("NaN", "NaN")])
def test_anything_else_is_shown(stdout, shown):
    with pytest.raises(FoxflowError, match=shown) as caught:
        read_reply(stdout, "a")
    assert caught.value.code == "EPARSE"
