"""Each recipe, as `foxflow init` writes it, with a script in the agent's place."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.workbench import eventually

HOSTILE = "it's $(touch pwned) `touch pwned` {{ 1 }} \\n"
CHECK = "test=cat state; grep -q green state"


@pytest.fixture
def recipe(fox):
    """Write a recipe and its agents' script, and give the arguments that run it."""
    droid = fox.home / "bin" / "droid"
    droid.parent.mkdir()
    droid.write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, str(Path(__file__).with_name('droid.py'))])}\n")
    droid.chmod(0o700)
    (fox.home / "prompts").mkdir()
    fox.env["PATH"] = f"{droid.parent}:{os.defpath}"

    def prepare(name, script, *inputs):
        (fox.home / "script.json").write_text(json.dumps(script))
        return ["run", fox.ok("init", name)["path"], "--agent", "droid", *(a for each in inputs for a in ("-i", each))]

    return prepare


@pytest.fixture
def git(fox):
    def run(*args):
        return subprocess.check_output(["git", *args], cwd=fox.root, env=fox.env, text=True).strip()

    (fox.home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
    fox.write("state", "old\n")
    run("init", "--quiet", "--initial-branch", "main")
    run("add", "state")
    run("commit", "--quiet", "-m", "Begin")
    return run


def prompts(fox):
    return {path.name.replace(":", "/"): path.read_text() for path in (fox.home / "prompts").iterdir()}


def read(fox, name):
    return (fox.root / name).read_text()


def leaves(state, **files):
    return {"summary": f"Made it {state}.", "$write": {"state": state, **files}}


def test_starter(fox, recipe):
    fox.ok(*recipe("starter", {"ask": {"answer": "It flows.", "files": ["a.py"]}}, "question=Why?"))
    assert "Why?" in prompts(fox)["ask"]
    assert "It flows." in read(fox, "answer.md")


def issue_script(kind):
    return {
        "classify": {"kind": kind, "slug": "last-row", "subject": HOSTILE},
        "build.1/implement": leaves("crimson"),
        "build.2/implement": leaves("green", added="new"),
        "*": {"analysis": "Off by one.", "steps": ["Count again."]},
    }


@pytest.mark.parametrize(("kind", "route"), [("bug", "investigate"), ("feature", "plan")])
def test_issue_to_branch_takes_one_route_and_commits_only_its_own_work(fox, recipe, git, kind, route):
    fox.write("my nötes", "private")
    output = fox.ok(*recipe("issue-to-branch", issue_script(kind), f"issue={HOSTILE}", CHECK))["output"]
    told = prompts(fox)
    assert set(told) == {"classify", route, "build.1/implement", "build.2/implement"}
    assert HOSTILE in told[route]
    assert "Off by one." in told["build.1/implement"]
    assert '"log": "crimson"' in told["build.2/implement"]
    assert output == {"branch": f"{kind}/last-row", "commit": git("rev-parse", "HEAD"), "summary": "Made it green."}
    assert git("branch", "--show-current") == output["branch"]
    assert git("log", "--format=%s", "main..") == HOSTILE
    assert git("diff", "--name-only", "main", "HEAD").split() == ["added", "state"]
    assert not (fox.root / "pwned").exists()


def test_issue_to_branch_commits_nothing_that_fails(fox, recipe, git):
    fox.fails("ELIMIT", *recipe("issue-to-branch", issue_script("bug"), "issue=x", CHECK, "rounds=1"))
    assert (git("log", "--format=%s"), read(fox, "state")) == ("Begin", "crimson")


def test_issue_to_branch_spends_nothing_on_a_tree_with_changes(fox, recipe, git):
    fox.write("state", "mine")
    assert "stash" in fox.fails("EEXEC", *recipe("issue-to-branch", {}, "issue=x", CHECK))["message"]
    assert prompts(fox) == {}


@pytest.mark.parametrize(
    ("change", "shown"), [("new\n", "+new"), ("new\n" * 20_000, "The diff is long")], ids=["short", "long"]
)
def test_review_panel(fox, recipe, git, change, shown):
    finding = {"severity": "major", "where": "state:1", "problem": "It leaks.", "fix": "Close it."}
    verdict = {"verdict": "request changes", "summary": "One leak.", "findings": [finding]}
    fox.write("state", change)
    run = recipe("review-panel", {"review.1": {"findings": [finding]}, "review.*": {"findings": []}, "chair": verdict})
    assert fox.ok(*run)["output"] == {"verdict": "request changes", "report": "review.md"}
    told = prompts(fox)
    assert set(told) == {"review.0", "review.1", "review.2", "review.3", "chair"}
    assert "security" in told["review.1"]
    assert shown in told["review.1"]
    assert "It leaks." in told["chair"]
    assert "Close it." in read(fox, "review.md")


def test_review_panel_starts_no_agent_without_a_change(fox, recipe, git):
    assert fox.ok(*recipe("review-panel", {}))["output"] == {"verdict": "no changes", "report": None}
    assert prompts(fox) == {}


def test_task_list_fixes_each_task_until_it_passes(fox, recipe):
    fox.write("TODO.md", f"# Tasks\n- [x] old\n- [ ] {HOSTILE}\r\n  * [ ] second")
    run = recipe("task-list", {"work.0/solve.1/code": leaves("crimson"), "*": leaves("green")}, CHECK)
    assert [(done["task"], done["rounds"]) for done in fox.ok(*run)["output"]] == [(HOSTILE, 2), ("second", 1)]
    assert '"log": "crimson"' in prompts(fox)["work.0/solve.2/code"]
    assert read(fox, "TODO.md") == f"# Tasks\n- [x] old\n- [x] {HOSTILE}\n  * [x] second\n"
    assert not (fox.root / "pwned").exists()
    assert fox.ok(*run)["output"] == []


def test_task_list_stops_at_a_task_that_keeps_failing(fox, recipe):
    fox.write("TODO.md", "- [ ] a\n- [ ] b\n- [ ] c\n")
    fox.fails("ELIMIT", *recipe("task-list", {"work.0/*": leaves("green"), "*": leaves("red")}, CHECK, "rounds=2"))
    assert set(prompts(fox)) == {"work.0/solve.1/code", "work.1/solve.1/code", "work.1/solve.2/code"}
    assert read(fox, "TODO.md") == "- [x] a\n- [ ] b\n- [ ] c\n"


@pytest.mark.parametrize(("rounds", "text", "notes"), [(3, "Second.", []), (1, "First.", ["Too vague."])])
def test_writer_critics_ends_on_acceptance_or_the_last_round(fox, recipe, rounds, text, notes):
    script = {
        "revise.1/write": {"text": "First."},
        "revise.1/critique.1": {"notes": ["Too vague."]},
        "revise.2/write": {"text": "Second."},
        "*/critique.*": {"notes": []},
    }
    output = fox.ok(*recipe("writer-critics", script, "brief=A guide", f"rounds={rounds}"))["output"]
    assert output == {"path": "article.md", "accepted": not notes, "drafts": min(rounds, 2), "notes": notes}
    assert read(fox, "article.md") == text
    told = prompts(fox)
    assert len(told) == 4 * output["drafts"]
    assert "First." in told["revise.1/critique.2"]
    assert notes or "Too vague." in told["revise.2/write"]


def asked(fox, address):
    eventually(lambda: [gate["node"] for gate in fox.ok("flow", "status", "draft-approve")["gates"]] == [address])
    return "flow", "answer", "draft-approve", "--node", "approve"


def test_draft_approve_publishes_what_the_person_last_saw(fox, recipe):
    script = {"review.1/write": {"text": "First."}, "review.2/write": {"text": "Second."}}
    fox.ok(*recipe("draft-approve", script, "brief=Notes"), "--detach")
    fox.ok(*asked(fox, "review.1/approve"), "--reject", "--comment", "Shorter.")
    answer = asked(fox, "review.2/approve")
    assert all(part in prompts(fox)["review.2/write"] for part in ("First.", "Shorter."))
    assert read(fox, "draft.md") == "Second."
    assert not (fox.root / "published.md").exists()
    fox.write("draft.md", HOSTILE)
    fox.ok(*answer, "--approve")
    assert fox.ok("flow", "wait", "draft-approve")["output"] == {"published": True, "comment": None}
    assert read(fox, "published.md") == HOSTILE


def test_draft_approve_ends_at_a_plain_no(fox, recipe):
    fox.ok(*recipe("draft-approve", {"*": {"text": "First."}}, "brief=Notes"), "--detach")
    fox.ok(*asked(fox, "review.1/approve"), "--reject")
    assert fox.ok("flow", "wait", "draft-approve")["output"]["published"] is False
    assert not (fox.root / "published.md").exists()


def test_research_keeps_to_its_parts_and_outlives_a_failed_one(fox, recipe):
    script = {
        "split": {"parts": ["Cost?", "Risk?", "Colour?"]},
        "research.0": {"answer": "A week.", "evidence": [{"claim": "Small.", "source": "db.py:1"}], "unknowns": []},
        "research.1": None,
        "merge": {"answer": "Do it.", "report": "# Report\n"},
    }
    output = fox.ok(*recipe("research", script, "question=Move?", "parts=2"))["output"]
    assert (output, read(fox, "research.md")) == ({"answer": "Do it.", "report": "research.md"}, "# Report\n")
    told = prompts(fox)
    assert set(told) == set(script)
    assert "Risk?" in told["research.1"]
    assert all(part in told["merge"] for part in ("A week.", "EAGENT"))
