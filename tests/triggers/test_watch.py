import pytest

from foxflow.daemon.triggers.watch import is_watched
from foxflow.model.triggers import WatchTrigger
from tests.workbench import command, eventually, held_until


@pytest.mark.parametrize(
    ("glob", "watched", "others"),
    [
        ("*.md", ["a.md", ".b.md"], ["d/a.md", "a.mdx"]),
        ("d/**/*.md", ["d/a.md", "d/e/f/a.md"], ["a.md", "x/d/a.md", "d/out/a.md"]),
        ("**", ["a", "d/e", ".gitignore"], [".git/HEAD", "d/.git/HEAD", ".foxflow/flow.db"]),
    ],
)
def test_globs(glob, watched, others):
    spec = WatchTrigger(watch=[glob], ignore=["**/out/**"])
    assert [path for path in watched + others if is_watched(spec, path)] == watched


def test_changes_fire_but_not_a_run_s_own(rig):
    fox = rig.fox
    fox.write("d/old.md", "")
    nodes = {"write": command("echo x >> d/own.md; rm -f d/old.md")}
    rig.apply({"watch": "d/*.md", "debounce": "50ms"}, nodes=nodes, output="{{ inputs.trigger.paths }}")
    fox.write("d/other.txt", "")
    (fox.root / "d/a.md").touch()
    assert rig.outputs(1) == [["d/a.md"]]
    fox.write("d/other.txt", "").rename(fox.root / "d/b.md")
    assert rig.outputs(2) == [["d/a.md"], ["d/b.md"]]


def test_a_change_while_running_can_replace_the_run(rig):
    trigger = {"watch": ["*.md"], "debounce": "50ms", "while_running": True, "overlap": "replace"}
    rig.apply(trigger, nodes={"hold": held_until("never")})
    (rig.fox.root / "a.md").touch()
    eventually(rig.runs)
    (rig.fox.root / "a.md").unlink()
    eventually(lambda: [run["run_state"] for run in rig.runs()] == ["canceled", "running"])
