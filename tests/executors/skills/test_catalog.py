import pytest

from foxflow.executors.skills.catalog import find_skill, list_skills


def manifest(entry):
    return f"---\ndescription: Echo.\nmetadata: {{entry: {entry}}}\n---\n"


def test_the_first_in_search_order_wins(skills):
    shelves = [".agents/skills", ".claude/skills", "../home/.agents/skills", "../home/.claude/skills"]
    skills.write({f"{shelf}/{name}/SKILL.md": shelf for n, shelf in enumerate(shelves) for name in "abcd"[: n + 1]})
    home = skills.workspace.parent / "home"
    listed, broken = list_skills(skills.workspace, home)
    assert [skill.source for skill in listed] == ["built-in"] * 4 + ["workspace"] * 2 + ["home"] * 2
    assert [(skill.instructions, skill.command) for skill in listed[4:]] == [(shelf, None) for shelf in shelves]
    assert [find_skill(skill.name, skills.workspace, home) for skill in listed] == listed
    assert broken == []


def test_a_broken_skill_harms_only_itself(skills):
    skills.write({".agents/skills/bad/SKILL.md": "---\nnever: closed\n", ".agents/skills/good/SKILL.md": "Do it."})
    listed, broken = list_skills(skills.workspace, None)
    assert listed[4:] == [find_skill("good", skills.workspace, None)]
    assert broken == [skills.refusal("bad", {}).failure]
    assert "bad/SKILL.md:1" in broken[0]["message"]


@pytest.mark.parametrize("name", ["../../elsewhere", "..", ".", "", "a/../a", "a\0", "*"])
def test_a_name_is_not_a_path(skills, name):
    skills.write({"elsewhere/SKILL.md": "", ".agents/SKILL.md": "", ".agents/skills/a/SKILL.md": ""})
    assert skills.refusal(name, {}).code == "ENOTFOUND"


def test_a_typo_gets_the_nearest_name(skills):
    assert "did you mean 'fs/read'" in skills.refusal("fs/raed", {}).message


@pytest.mark.parametrize(
    ("entry", "source"),
    [
        ("scripts/run.py", "print(input())"),
        ("run it.sh", "cat"),
        ("run", "#!/usr/bin/env sh\ncat"),
        ("run.py", "\ufeff#!/usr/bin/env python3\r\nprint(input())\r\n"),
    ],
)
def test_an_entry_runs_without_the_executable_bit(skills, entry, source):
    skills.write({".claude/skills/echo/SKILL.md": manifest(entry), f".claude/skills/echo/{entry}": source})
    text = 'it\'s "x" $(touch marker) {{ 1+1 }}\n'
    assert skills.run("echo", text) == text


@pytest.mark.parametrize(
    ("entry", "code"),
    [("../x.py", "EPOLICY"), ("link.py", "EPOLICY"), ("gone.py", "ENOTFOUND"), ("[a]", "EARG"), ("SKILL.md", "EEXEC")],
)
def test_an_entry_is_a_program_in_the_folder(skills, entry, code):
    skills.write({".agents/skills/a/SKILL.md": manifest(entry), ".agents/skills/x.py": ""})
    (skills.workspace / ".agents/skills/a/link.py").symlink_to("../x.py")
    assert skills.refusal("a", {}).code == code
