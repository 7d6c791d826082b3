"""The built-in skills that read the workspace."""

import json
import os

import pytest


@pytest.fixture(autouse=True)
def tree(skills):
    files = {"a.py": "\ufeffone\r\nTwo\r\n", "src/b.py": "two", "src/deep/c.txt": "two\n", ".env": "", ".git/x": "two"}
    skills.write(files | {"src/blob": b"two\0" * 5000, "../outside/secret": "two"})
    (skills.workspace / "out").symlink_to("../outside")
    os.mkfifo(skills.workspace / "pipe")


def test_ls_describes_entries(skills):
    assert skills.run("fs/ls", None) == {
        "path": ".",
        "entries": [
            {"name": "a.py", "path": "a.py", "type": "file", "size": 13},
            {"name": "out", "path": "out", "type": "symlink", "size": 0},
            {"name": "pipe", "path": "pipe", "type": "other", "size": 0},
            {"name": "src", "path": "src", "type": "directory", "size": 0},
        ],
    }


@pytest.mark.parametrize(
    ("data", "paths"),
    [
        ("src", "src/b.py src/blob src/deep"),
        ({"glob": "*.py"}, "a.py"),
        ({"glob": "*.py", "recursive": True}, "a.py src/b.py"),
        ({"glob": "**/*.py"}, "a.py src/b.py"),
        ({"glob": "src/*"}, "src/b.py src/blob src/deep"),
        ({"recursive": True, "hidden": True}, ".env a.py out pipe src src/b.py src/blob src/deep src/deep/c.txt"),
    ],
)
def test_ls_selects(skills, data, paths):
    assert [entry["path"] for entry in skills.run("fs/ls", data)["entries"]] == paths.split()


def test_read_starts_from_the_nodes_directory(skills):
    assert skills.run("fs/read", "../a.py", cwd="src") == {"path": "../a.py", "content": "one\r\nTwo\r\n", "bytes": 13}


def test_read_replaces_what_is_not_utf8(skills):
    skills.write({"latin": b"caf\xe9"})
    assert skills.run("fs/read", "latin")["content"] == "caf\ufffd"


def test_grep_skips_git_links_pipes_and_binaries(skills):
    assert skills.run("text/grep", {"pattern": "^two$", "path": ".", "ignore_case": True}) == {
        "matches": [
            {"path": "a.py", "line": 2, "text": "Two"},
            {"path": "src/b.py", "line": 1, "text": "two"},
            {"path": "src/deep/c.txt", "line": 1, "text": "two"},
        ],
        "count": 3,
    }


@pytest.mark.parametrize(
    ("where", "lines"),
    [
        ({"text": "a\f\nb\n"}, [1, 2]),
        ({"text": ""}, []),
        ({"path": "a.py"}, [1, 2]),
        ({"path": ".", "glob": "c*"}, [1]),
    ],
)
def test_grep_counts_lines_as_editors_do(skills, where, lines):
    assert [match["line"] for match in skills.run("text/grep", {"pattern": ""} | where)["matches"]] == lines


@pytest.mark.parametrize(
    ("name", "data", "code", "cause"),
    [
        ("fs/ls", {"recursve": True}, "EARG", "did you mean 'recursive'"),
        ("fs/ls", {"hidden": "no"}, "EARG", "hidden should be true or false, not text"),
        ("fs/ls", [], "EARG", "not an array"),
        ("fs/ls", "a.py", "EARG", "not a folder"),
        ("fs/ls", "..", "EPOLICY", "outside the workspace"),
        ("fs/read", {}, "EARG", "path is required"),
        ("fs/read", "a\0", "EARG", "not a path"),
        ("fs/read", "a.pyy", "ENOTFOUND", "did you mean 'a.py'"),
        ("fs/read", "out/secret", "EPOLICY", "outside the workspace"),
        ("fs/read", "pipe", "EARG", "a pipe"),
        ("fs/read", "src/blob", "ELIMIT", "limits.value_size"),
        ("text/grep", {"pattern": "x", "path": "out"}, "EPOLICY", "outside the workspace"),
        ("text/grep", {"pattern": "(", "text": ""}, "EPARSE", "regular expression"),
        ("text/grep", {"pattern": "x"}, "EARG", "one of text and path"),
        ("text/grep", {"pattern": "", "text": "\n" * 1000}, "ELIMIT", "limits.value_size"),
    ],
)
def test_refusals(skills, name, data, code, cause):
    done = skills.process(name, data)
    envelope = json.loads(done.stdout)
    assert (done.returncode, envelope["command"], envelope["error"]["code"]) == (1, f"skill/{name}", code)
    assert cause in envelope["error"]["message"]


def test_a_projects_own_modules_are_not_imported(skills):
    skills.write({"json.py": "raise SystemExit(3)"})
    assert skills.process("fs/ls", {}).returncode == 0


@pytest.mark.parametrize("name", ["fs/ls", "fs/read", "text/grep"])
def test_nothing_slow_is_imported(skills, name):
    report = skills.process(name, {}, PYTHONPROFILEIMPORTTIME="1").stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert imported & {"json", "asyncio", "httpx2", "pydantic", "yaml"} == {"json"}
