import os
from pathlib import Path

RECIPES = [
    "backlog",
    "best-of-three",
    "draft-approve",
    "issue-to-branch",
    "migrate",
    "pull-request",
    "research",
    "review-panel",
    "starter",
    "task-list",
    "writer-critics",
]


def names(data):
    return [recipe["name"] for recipe in data["recipes"]]


def test_alone_it_writes_the_starter_and_names_the_others(fox):
    data = fox.ok("init")
    assert sorted(os.listdir(fox.root)) == [data["test"], data["path"]] == ["starter.test.yaml", "starter.yaml"]
    assert data["usage"].startswith("foxflow run starter.yaml")
    assert names(data) == [name for name in RECIPES if name != "starter"]


def test_list_writes_nothing(fox):
    assert names(fox.ok("init", "--list")) == RECIPES
    assert os.listdir(fox.root) == []


def test_it_never_overwrites_nor_writes_through_a_link(fox):
    mine = fox.write("research.yaml", "mine")
    (fox.root / "starter.yaml").symlink_to("elsewhere")
    fox.fails("EALREADY", "init", "research")
    fox.fails("EALREADY", "init")
    fox.write("task-list.test.yaml", "mine")
    fox.fails("EALREADY", "init", "task-list")
    assert not (fox.root / "task-list.yaml").exists()
    assert mine.read_text() == "mine"
    assert not (fox.root / "elsewhere").exists()


def test_a_typo_gets_the_nearest_name(fox):
    assert "did you mean 'review-panel'?" in fox.fails("ENOTFOUND", "init", "reveiw-panel")["message"]
    assert os.listdir(fox.root) == []


def test_the_manual_has_every_recipe():
    page = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
    assert [name for name in RECIPES if f"`{name}`" not in page] == []
