import errno
import os

import pytest

from foxflow.model.errors import FoxflowError
from foxflow.transforms.base import TransformContext
from foxflow.transforms.file_write import FileWrite


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    return tmp_path / "root"


def write(root, path, data="new", format="raw"):
    return FileWrite(path, format).apply(data, TransformContext(str(root), {}))


@pytest.mark.parametrize(
    ("format", "data", "content"),
    [
        ("raw", "é\r\n", "é\r\n"),
        ("raw", {"a": None}, '{"a": null}'),
        ("json", {"é": 1}, '{\n  "é": 1\n}\n'),
        ("markdown", ["a"], "- a\n"),
    ],
)
def test_formats(root, format, data, content):
    assert write(root, "a/b/c", data, format) == {"path": "a/b/c", "format": format, "bytes": len(content.encode())}
    assert (root / "a/b/c").read_bytes() == content.encode()
    assert os.listdir(root / "a/b") == ["c"]


@pytest.mark.parametrize("path", ["../x", "{outside}/x", "out/x", ".git/config", "a/.GIT/x", ".foxflow/x", "state/x"])
def test_refused_paths(root, path):
    (root / "out").symlink_to(root.parent)
    (root / "state").symlink_to(".foxflow")
    path = path.format(outside=root.parent)
    for attempt in (lambda: FileWrite(path).preflight(str(root)), lambda: write(root, path)):
        with pytest.raises(FoxflowError) as raised:
            attempt()
        assert raised.value.code == "EPOLICY"
    assert os.listdir(root.parent) == ["root"]


@pytest.mark.parametrize(("path", "code"), [("", "EARG"), ("a/", "EARG"), ("a\0", "EARG"), ("x" * 300, "EIO")])
def test_paths_that_name_no_file(root, path, code):
    with pytest.raises(FoxflowError) as raised:
        write(root, path)
    assert raised.value.code == code


def test_a_root_inside_the_state_folder_is_writable(root):
    write(root / ".foxflow/worktree", "x")
    assert (root / ".foxflow/worktree/x").read_text() == "new"


def test_mode_and_links_are_kept(root):
    (root / "script").touch()
    (root / "script").chmod(0o750)
    (root / "link").symlink_to("script")
    write(root, "link")
    assert (root / "script").read_text() == "new"
    assert (root / "script").stat().st_mode & 0o777 == 0o750


def test_a_failed_write_leaves_the_old_file(root, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left")

    write(root, "x", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(FoxflowError, match="cannot write 'x': No space left"):
        write(root, "x")
    assert {file.name: file.read_text() for file in root.iterdir()} == {"x": "old"}
