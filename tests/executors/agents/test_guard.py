import json

import pytest

from foxflow.executors.agents.guard import ToolGuard, ToolNames

TOOLS = ToolNames("shell", reading=["read"], writing=["write"], path="path", patching=["patch"])


def permits(command):
    return ToolGuard(TOOLS, ["npm test", "tail"], None).denial_reason("shell", {"command": command}) is None


@pytest.mark.parametrize(
    "command",
    [
        "npm test",
        " npm  'test' -- src/*.js\n",
        """npm test --data '{"a": "$(b); `c` > d # e",\n "f": "\\u0027"}'""",
        "npm test 'it'\\''s' \"it's \\$5; > 4\"",
        "npm test \\\n  --watch",
        "npm test 2>&1 | tail -5 && npm test; tail log",
    ],
)
def test_allowed_commands_with_literal_arguments_pass(command):
    assert permits(command)


@pytest.mark.parametrize("joint", [";", "&&", "||", "|", "&", "\n", "|&"])
def test_no_other_command_can_follow_an_allowed_one(joint):
    assert not permits(f"npm test {joint} other")


@pytest.mark.parametrize(
    "command",
    [
        "npm",
        "npm tests",
        "A=b npm test",
        "npm test $(other)",
        'npm test "$(other)"',
        "npm test `other`",
        "npm test <(other)",
        "npm test > file",
        "npm test 2>&1file",
        "npm test 'open",
        "npm test \\'; other \\'",
        'npm test "\'"; other "\'"',
        "npm test $'\\''; other \\'",
        "npm test #'\nother #'",
    ],
)
def test_anything_more_is_refused(command):
    assert not permits(command)


def test_files_are_written_only_inside_the_directory(tmp_path):
    (work := tmp_path / "work").mkdir()
    (work / "link").symlink_to(tmp_path)
    guard = ToolGuard(TOOLS, [], str(work))
    inside = ["new/file", str(work / "file")]
    paths = [*inside, "../file", f"{work}2/file", "link/file", "link/../file", "~/file", "@/file"]
    assert [path for path in paths if not guard.denial_reason("write", {"path": path})] == inside


def test_every_file_of_a_patch_is_checked(tmp_path):
    guard, patch = ToolGuard(TOOLS, [], str(tmp_path)), "*** Begin Patch\n*** Update File: a\n"
    assert guard.denial_reason("patch", {"input": patch}) is None
    assert guard.denial_reason("patch", {"input": f"{patch}*** Move to: ../a\n"})
    assert guard.denial_reason("patch", {"input": json.dumps(patch)})


def test_without_a_directory_only_reading_tools_pass():
    guard = ToolGuard(TOOLS, [], None)
    assert [tool for tool in ("read", "write", "patch", "new") if not guard.denial_reason(tool, {"path": "a"})] == [
        "read"
    ]
