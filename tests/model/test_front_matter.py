import pytest

from foxflow.model.errors import FoxflowError
from foxflow.model.flowfile.front_matter import read_front_matter


@pytest.mark.parametrize(
    ("text", "fields", "body"),
    [
        ("---\nname: no\n---\nOne\n---\nTwo\n", {"name": "no"}, "One\n---\nTwo\n"),
        ("\ufeff--- \r\nname: é\r\n---\t\r\nOne\r\n", {"name": "é"}, "One\n"),
        ("\n---\na: |\n  ---\n---", {"a": "---\n"}, ""),
        ("---\n---\nOne", {}, "One"),
        ("One\n---\na: 1\n---\n", {}, "One\n---\na: 1\n---\n"),
        ("", {}, ""),
        ("---\na: Use when: big.\n  More.\nb:\n- c\n---\n", {"a": "Use when: big.\n  More.", "b": ["c"]}, ""),
        ("---\na: [x] [y]\n<example>\nb: 1\nb: 2\n---\nOne", {"a": "[x] [y]", "b": 2}, "One"),
        ("---\n- a\n---\nOne", {}, "One"),
    ],
)
def test_files_as_people_save_them(tmp_path, text, fields, body):
    path = tmp_path / "a.md"
    path.write_bytes(text.encode())
    assert read_front_matter(path) == (fields, body)


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (b"---\na: 1\n", 1, "never closed"),
        ("---\na: 1\n---\n".encode("utf-16"), 1, "UTF-16"),
    ],
)
def test_errors_name_the_file_and_line(tmp_path, content, line, cause):
    path = tmp_path / "a.md"
    path.write_bytes(content)
    with pytest.raises(FoxflowError, match=cause) as caught:
        read_front_matter(path)
    assert caught.value.code == "EPARSE"
    assert caught.value.message.startswith(f"{path}:{line}: ")


def test_a_missing_file(tmp_path):
    with pytest.raises(FoxflowError) as caught:
        read_front_matter(tmp_path / "a.md")
    assert caught.value.code == "ENOTFOUND"
