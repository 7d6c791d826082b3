"""Functions as skills."""

import pytest

import foxflow

TOOLS = """
from __future__ import annotations
import os
from pydantic import BaseModel
import foxflow

print("importing")

class Point(BaseModel):
    x: int

@foxflow.skill
async def move(point: Point, by: int = 1) -> Point:
    print("working")
    os.system("echo from a child")
    return Point(x=point.x + by)

@foxflow.skill
def fail(how: str) -> None:
    if how == "coded":
        raise foxflow.FoxflowError("EPOLICY", "no")
    Point.model_validate({})

def unmarked() -> None: ...
"""


def calling(function, data=None):
    return {"kind": "skill", "function": function, "input": data, "allow_failure": True}


def test_functions_in_files_packages_and_skill_folders(fox, client):
    fox.write("tools.py", TOOLS)
    fox.write("src/kit/__init__.py", "N = 4")
    fox.write("src/kit/json.py", "import foxflow\nfrom . import N\nn = foxflow.skill(lambda: N)")
    fox.write("eager.py", "import foxflow\nfoxflow.Client().start('f')")
    fox.write(".agents/skills/move/scripts/run.py", TOOLS)
    fox.write(".agents/skills/move/SKILL.md", '---\nmetadata: {entry: "scripts/run.py:move"}\n---\n')
    nodes = {
        "folder": {"kind": "skill", "skill": "move", "input": {"point": {"x": 1}, "by": 2}},
        "package": calling("src/kit/json.py:n"),
        "misfit": calling("tools.py:move", {"point": {"x": "far"}, "bye": 1}),
        "coded": calling("tools.py:fail", "coded"),
        "raised": calling("tools.py:fail", "own work"),
        "unmarked": calling("tools.py:unmarked"),
        "eager": calling("eager.py:anything"),
    }
    run = client.start(foxflow.Flow("f", nodes=nodes))
    assert client.wait(run).data == {"folder": {"x": 3}, "package": 4}
    errors = {label: node.error for label, node in client.status(run).nodes.items() if node.error}
    assert {label: error.code for label, error in errors.items()} == {
        "misfit": "EARG",
        "coded": "EPOLICY",
        "raised": "EEXEC",
        "unmarked": "ENOTFOUND",
        "eager": "ESTATE",
    }
    assert "point.x" in errors["misfit"].message
    assert "bye" in errors["misfit"].message
    printed = str([entry.data for entry in client.logs(run, node="folder")])
    assert all(words in printed for words in ("importing", "working", "from a child"))

    for steered in (calling("{{ data }}.py:move"), {"kind": "skill", "skill": "tools.py:move"}):
        with pytest.raises(foxflow.FoxflowError) as caught:
            client.start(foxflow.Flow("g", nodes={"a": steered}), input="tools")
        assert caught.value.code == "ENOTFOUND"


def test_a_function_that_no_process_could_call_is_refused():
    @foxflow.skill
    def local():
        return 1

    assert local() == 1
    for function, remedy in ((local, "top level"), (calling, "@foxflow.skill")):
        with pytest.raises(foxflow.FoxflowError, match=remedy):
            foxflow.Flow("f").add("a", "skill", function=function)
