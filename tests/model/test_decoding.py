"""A file that was saved as UTF-16 gets the same remedy, whatever reads it."""

import pytest

from foxflow.model.config import Limits, read_config
from foxflow.model.decoding import decode_text
from foxflow.model.errors import FoxflowError
from foxflow.model.flowfile.mapping import read_mapping

NUL = "the file has NUL bytes, so it was probably saved as UTF-16; save it as UTF-8"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1".encode("utf-16"), "f.yaml:1: the file is UTF-16; save it as UTF-8"),
        ("a: 1".encode("utf-16-be"), f"f.yaml:1: {NUL}"),
        (b"a: 1\n" + "b: 2".encode("utf-16-le"), f"f.yaml:2: {NUL}"),
    ],
)
def test_a_yaml_file(tmp_path, content, message):
    (tmp_path / "f.yaml").write_bytes(content)
    with pytest.raises(FoxflowError) as raised:
        read_mapping(str(tmp_path / "f.yaml"), "f.yaml", Limits(), "")
    assert (raised.value.code, raised.value.message) == ("EPARSE", message)


def test_foxflow_toml(tmp_path):
    (tmp_path / "foxflow.toml").write_text('agent = "fox"', "utf-16")
    with pytest.raises(FoxflowError) as raised:
        read_config(tmp_path)
    assert (raised.value.code, raised.value.message) == ("EPARSE", "foxflow.toml is UTF-16; save it as UTF-8")


def test_utf_8_loses_its_mark_and_keeps_a_nul_that_is_allowed():
    assert decode_text(b"\xef\xbb\xbfa\0\xff", allow_nul=True) == "a\0\ufffd"
