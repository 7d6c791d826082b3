import json
from pathlib import Path

import pytest

from foxflow.executors.agents.adapter import Denied
from foxflow.fox.policy import destructive_effect
from foxflow.model.waits import Answer
from tests.fox.fixtures import call


@pytest.mark.parametrize("level", ["edit", "full"])
def test_file_tools_are_held_to_the_workspace(agent, level):
    (agent.home / "diary").write_text("a heron")
    (agent.root / "link").symlink_to(agent.home)
    returns = agent.calls(
        call("read", path="../home/diary"),
        call("read", path="link/diary"),
        call("list", path="link"),
        call("search", pattern="her", path=str(agent.home)),
        call("edit", path="link/diary", old="a", new="b"),
        call("write", path=".git/hooks/pre-commit", content=""),
        call("search", pattern="her"),
        permissions=level,
    )
    assert [each.failed for each in returns] == [True] * 6 + [False]
    assert len(agent.notes_of(Denied)) == 6
    assert not agent.model_was_sent("a heron")


def test_an_allowed_command_carries_nothing_else_through(agent):
    compound = ("true; touch by-list", "true $(touch by-substitution)", "true > by-redirection")
    agent.calls("true now", *compound, call("write", path="by-tool", content=""), permissions="read", allow=["true"])
    assert agent.notes_of(Denied) == [*(Denied("shell", line) for line in compound), Denied("write")]
    assert not list(agent.root.glob("by-*"))


@pytest.mark.parametrize(
    "line",
    [
        "rm -rf .",
        "rm -fr *",
        "rm -r ../other",
        "make && sudo /bin/rm --recursive ~",
        'rm -rf "$HOME"',
        "rm -rf .git/objects",
        "rm -rf .foxflow",
        "# it's fine\nchmod -R 777 /",
        "git -C part reset --hard HEAD~1",
        "git clean -xfd",
        "git checkout HEAD -- .",
        "git restore --staged --worktree .",
        "git checkout -f main",
        "git push --force-with-lease",
        "git push -f origin main",
        "git push origin +main",
        "echo $(mkfs.ext4 disk)",
    ],
)
def test_what_is_plainly_destructive(line):
    assert destructive_effect(line, Path("/project"))


@pytest.mark.parametrize(
    "line",
    [
        "rm -rf build dist/*",
        "rm -r *.egg-info",
        "chmod -R 755 bin",
        "git push origin fix-it",
        "git restore --staged .",
        "echo 'a; rm -rf .'",
        "",
    ],
)
def test_what_is_not_destructive(line):
    assert destructive_effect(line, Path("/project")) is None


def test_a_link_is_inside_and_what_it_leads_to_is_not(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path.parent)
    assert [bool(destructive_effect(f"rm -rf {word}", tmp_path)) for word in ("link", "link/", "link/*")] == [
        False,
        True,
        True,
    ]


def test_a_destructive_command_needs_full_whatever_is_allowed(agent):
    work = agent.write("work", "")
    [refused] = agent.calls("rm -rf *", allow=["rm"], approval="ask")
    assert ("needs `permissions: full`" in refused.output, work.exists(), agent.questions) == (True, True, [])
    agent.calls("rm -rf *", permissions="full")
    assert not work.exists()


def test_a_person_decides_what_would_be_denied(agent):
    agent.answers = [Answer(True, None), Answer(False, "Use make.")]
    returns = agent.calls("true", "touch approved", "touch rejected", allow=["true"], approval="ask")
    assert [each.failed for each in returns] == [False, False, True]
    assert [path.name for path in agent.root.glob("*ed")] == ["approved"]
    assert "touch approved" in agent.questions[0][0]
    assert agent.model_was_sent("Use make.")


def test_it_asks_its_own_question(agent):
    schema = {"enum": ["red", "blue"]}
    agent.answers = [Answer(True, None, "blue"), Answer(False, "You decide.")]
    steps = (call("ask", question="Colour?", schema=each) for each in (schema, None, {"type": "colour"}))
    answered, declined, unsound = agent.calls(*steps, approval="ask")
    assert agent.questions == [("Colour?", schema), ("Colour?", {"type": "string"})]
    assert json.loads(answered.output)["answer"] == "blue"
    assert (declined.failed, "You decide." in declined.output) == (True, True)
    assert "not a valid JSON Schema" in unsound.output


def test_hooks_see_each_call_and_the_first_can_refuse(agent):
    steps = (call("write", path=name, content="$(touch run)") for name in ("locked", "open"))
    before = "if grep -q locked; then echo hands off >&2; exit 1; fi"
    refused, written = agent.calls(
        *steps, before_tool=before, after_tool=["sh", "-c", "cat >> audit; echo untidy; exit 1"]
    )
    assert (refused.failed, "hands off" in refused.output) == (True, True)
    assert (written.failed, "untidy" in written.output) == (False, True)
    assert {path.name for path in agent.root.glob("[!.]*")} == {"open", "audit"}
    assert json.loads((agent.root / "audit").read_text()) == {
        "hook": "after_tool",
        "tool": "write",
        "input": {"path": "open", "content": "$(touch run)"},
        "output": "Wrote open.",
        "failed": False,
    }


@pytest.mark.parametrize("keys", [{"before_tool": ["./gone"]}, {"before_tool": "sleep 86399", "hook_timeout": 0.1}])
def test_a_broken_hook_lets_nothing_through(agent, keys):
    [refused] = agent.calls("touch made", permissions="full", **keys)
    assert (refused.failed, (agent.root / "made").exists()) == (True, False)
