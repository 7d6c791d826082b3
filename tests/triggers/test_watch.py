import pytest
from watchfiles import Change

from foxflow.daemon.triggers.watch import change_times, is_watched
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


def test_many_double_stars_do_not_backtrack():
    assert not is_watched(WatchTrigger(watch=["**/a/" * 50 + "b"]), "a/" * 200 + "c")


def test_a_removal_may_be_older_than_the_last_change_to_its_directory(tmp_path):
    """Or a run's own removal would set it off, whenever someone wrote beside that file just after the run."""
    (later := tmp_path / "later.md").touch()
    now = max(later.stat().st_ctime, tmp_path.stat().st_ctime)
    batch = [(Change.deleted, str(tmp_path / "removed.md")), (Change.added, str(later))]
    times = change_times(WatchTrigger(watch=["*.md"]), str(tmp_path), batch, now, recursive=False)
    assert times["removed.md"] == (now - 0.5, tmp_path.stat().st_ctime)
    assert times["later.md"] == (later.stat().st_ctime,) * 2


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
