def add_skill(fox, name, program):
    manifest = f"---\nname: {name}\ndescription: For a test.\nmetadata: {{entry: run.sh}}\n---\n"
    fox.write(f".agents/skills/{name}/SKILL.md", manifest)
    fox.write(f".agents/skills/{name}/run.sh", program)


def test_skills_are_nodes(fox):
    add_skill(fox, "wrap", """printf '{"got": %s}' "$(cat)" """)
    fox.write("notes.txt", "a note\n")
    read = {"kind": "skill", "skill": "fs/read", "input": {"path": "{{ inputs.file }}"}}
    fox.build({"read": read, "wrap": {"kind": "skill", "skill": "wrap"}}, [("read", "wrap")])
    output = fox.ok("flow", "start", "f", "-i", "file=notes.txt", "--wait")["output"]
    assert output["got"]["content"] == "a note\n"
    config = {"skill": "warp"}
    error = fox.fails("ENOTFOUND", "flow", "add-node", "f", "--label", "x", "--kind", "skill", "--config", config)
    assert "wrap" in error["message"]


def test_listing_skills_creates_nothing(fox):
    add_skill(fox, "echo", "cat")
    sources = {skill["name"]: skill["source"] for skill in fox.ok("skill", "list")["skills"]}
    assert sources == {
        "echo": "workspace",
        **dict.fromkeys(["fs/ls", "fs/read", "text/grep", "http/request"], "built-in"),
    }
    assert not (fox.root / ".foxflow").exists()


def test_a_skill_runs_by_itself(fox):
    add_skill(fox, "echo", "cat")
    add_skill(fox, "broken", "echo why >&2; exit 4")
    assert fox.ok("skill", "run", "echo", "--input", {"a": [1]}) == {"a": [1]}
    assert fox.fails("EEXEC", "skill", "run", "broken")["details"] == {"exit_code": 4, "stdout": "", "stderr": "why\n"}
    assert "absent" in fox.fails("ENOTFOUND", "skill", "run", "fs/read", "--input", {"path": "absent"})["message"]
    assert "fs/read" in fox.fails("ENOTFOUND", "skill", "run", "fs/raed")["message"]
    assert fox.ok("flow", "list") == {"flows": []}
