import os
import subprocess

from tests.fox.fixtures import call, offered
from tests.real_agents.scripted_model import Script
from tests.workbench import eventually, is_alive


def test_files_are_written_edited_found_and_read(agent):
    returns = agent.calls(
        call("write", path="src/a.py", content="\ufeffone\r\nnil\r\ntwo\r\ntwo\r\n"),
        call("edit", path="src/a.py", old="one\nnil", new="1\né"),
        call("edit", path="src/a.py", old="two", new="2", everywhere=True),
        call("list"),
        call("list", glob="**/*.py"),
        call("search", pattern="^(é|x)", glob="**/*.py"),
        call("read", path="src/a.py", start=3, count=1),
    )
    assert (agent.root / "src/a.py").read_bytes() == "\ufeff1\r\né\r\n2\r\n2\r\n".encode()
    outputs = [each.output for each in returns[3:]]
    assert outputs == [".foxflow/\nsrc/", "src/a.py", "./src/a.py:2:é\r\n", "2\r\n\n[Lines 3 to 3 of 4.]"]


def test_a_mistake_goes_back_to_the_model(agent):
    agent.write("twice", "a a")
    agent.write("binary", "\0")
    (agent.root / "latin").write_bytes(b"caf\xe9")
    os.mkfifo(agent.root / "pipe")
    mistakes = [
        (call("edit", path="twice", old="a", new="b"), "2 times"),
        (call("edit", path="twice", old="", new="b"), "is not in twice"),
        (call("edit", path="latin", old="caf", new="thé"), "not UTF-8"),
        (call("write", path="latin", content="caf\ufffd!"), "not UTF-8"),
        (call("read", path="gone"), "there is no file"),
        (call("read", path="binary"), "not text"),
        (call("read", path="pipe"), "a pipe"),
        (call("read", path="a\0b"), "null"),
        (call("write", path="pipe", content=""), "not a file"),
        (call("list", path="twice"), "Not a directory"),
        (call("search", pattern="("), "grep:"),
        (call("search", pattern="a", glob="src/*.py"), "as `path`"),
    ]
    returns = agent.calls(*(step for step, _ in mistakes), call("read"), call("fly"))
    assert [(each.failed, cause in each.output) for each, (_, cause) in zip(returns, mistakes, strict=True)] == [
        (True, True)
    ] * len(mistakes)
    assert (agent.root / "twice").read_text() == "a a"
    assert ["went back to the model" in on_notice for on_notice in agent.notices] == [True, True]


def test_the_shell_gives_output_and_status_within_bounds(agent):
    fine, failed, long = agent.calls("cat; pwd", "echo oh >&2; exit 3", "seq 100000", permissions="full")
    assert fine == (f"{agent.root}\n", False)
    assert failed == ("oh\n[It exited with status 3.]", True)
    assert (long.output[:4], long.output[-7:], len(long.output) < 31_000) == ("1\n2\n", "100000\n", True)


def test_a_command_that_overruns_is_ended_with_its_children(agent):
    [late] = agent.calls(call("shell", command="sleep 86399 & echo $! > child; wait", timeout=1), permissions="full")
    assert late.failed
    assert "stopped after 1s" in late.output
    children = [int(file.read_text()) for file in agent.root.glob("child")]
    eventually(lambda: not any(map(is_alive, children)))


def test_only_the_named_tools_are_offered_and_run(agent):
    agent.calls(call("write", path="new", content=""), tools=["read", "ask"])
    assert offered(agent.model.requests[0]) == {"read"}
    assert not (agent.root / "new").exists()


def test_a_skill_is_listed_by_description_and_loaded_when_wanted(agent):
    folder = agent.home / ".agents/skills/notes"
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\ndescription: Writes release notes.\n---\nBegin with a haiku.\n")
    (folder / "form.txt").write_text("five, seven, five")
    agent.write(".agents/skills/broken/SKILL.md", "---\n")
    loaded, form, unknown = agent.calls(
        call("skill", name="notes"), call("read", path=str(folder / "form.txt")), call("skill", name="note")
    )
    first = agent.model.requests[0].text
    assert ("notes: Writes release notes." in first, "haiku" in first) == (True, False)
    assert "Begin with a haiku." in loaded.output
    assert form.output == "five, seven, five"
    assert "did you mean 'notes'" in unknown.output
    assert "broken/SKILL.md" in agent.notices[0]


def test_the_program_of_a_skill_runs_if_it_is_allowed(agent):
    agent.write(".agents/skills/echo/SKILL.md", "---\nmetadata: {entry: run.sh}\n---\n")
    agent.write(".agents/skills/echo/run.sh", "cat")
    steps = call("run_skill", name="echo", input={"a": 1}), call("run_skill", name="fs/ls")
    ran, denied = agent.calls(*steps, allow=["skill:echo"])
    assert ran == ('{"a": 1}', False)
    assert "skill:fs/ls is not in `allow`" in denied.output


def test_context_is_read_only_when_asked_for(agent, monkeypatch):
    for name, text in {"AGENTS.md": "Use tabs.", "CLAUDE.md": "Use spaces.", "part/CLAUDE.md": "Be terse."}.items():
        agent.write(name, text)
    monkeypatch.chdir("part")
    agent.turn()
    assert not agent.model_was_sent("Use tabs.")
    agent.turn(context=True)
    assert (
        agent.model_was_sent("Use tabs."),
        agent.model_was_sent("Use spaces."),
        agent.model_was_sent("Be terse."),
    ) == (True, False, True)


def test_an_empty_git_folder_above_the_project_does_not_widen_the_context(agent, monkeypatch):
    for name, text in {"AGENTS.md": "From outside.", "project/AGENTS.md": "From inside."}.items():
        agent.write(name, text)
    os.mkdir(".git")
    monkeypatch.chdir("project")
    agent.turn(project=os.getcwd(), context=True)
    assert (agent.model_was_sent("From inside."), agent.model_was_sent("From outside.")) == (True, False)


def test_a_checkout_has_its_own_skills_roles_and_context(agent, monkeypatch):
    top = ".foxflow/worktrees/one"
    for folder, bird in {".": "heron", f"{top}/part": "egret"}.items():
        agent.write(f"{folder}/.agents/skills/notes/SKILL.md", f"---\ndescription: skill of {bird}\n---\n")
        agent.write(f"{folder}/.agents/agents/scout.md", f"---\ndescription: role of {bird}\n---\nbody of {bird}\n")
        agent.write(f"{folder}/AGENTS.md", f"context of {bird}")
    subprocess.run(["git", "init", "--quiet", top], check=True)
    agent.write(f"{top}/AGENTS.md", "top of egret")
    monkeypatch.chdir(f"{top}/part")
    scripts = iter([Script((call("task", role="scout", prompt="Look."),))])
    agent.model.script = lambda request: next(scripts, Script())
    agent.turn(project=os.getcwd(), context=True)
    assert all(agent.model_was_sent(f"{what} of egret") for what in ("skill", "role", "body", "context", "top"))
    assert not agent.model_was_sent("heron")
