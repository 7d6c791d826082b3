"""`foxflow init`: a copy of one of the flow files in `foxflow/recipes/`."""

import os
import re
from pathlib import Path
from typing import TypeAlias, TypedDict, final

import click

from foxflow.cli import render
from foxflow.cli.agent_skill import write_skill
from foxflow.cli.command import CommandClient, command
from foxflow.model.errors import FoxflowError, suggest

RECIPES = Path(__file__).parents[1] / "recipes"
STARTER = "starter"


class Recipe(TypedDict):
    name: str
    description: str
    usage: str


@final
class RecipeList(TypedDict):
    recipes: list[Recipe]


@final
class WrittenRecipe(Recipe):
    path: str
    test: str
    recipes: list[Recipe]
    """The others, if none was asked for by name."""


@final
class WrittenSkill(TypedDict):
    skill: str
    link: str
    recipes: list[Recipe]


Initialized: TypeAlias = RecipeList | WrittenRecipe | WrittenSkill


@command("init", "foxflow init", "foxflow init review-panel", view=lambda: render.flows.initialized)
@click.argument("recipe", required=False)
@click.option("--list", "only_list", is_flag=True, help="List the recipes, and write nothing.")
@click.option("--skill", is_flag=True, help="Write only a SKILL.md that teaches a coding agent to use foxflow.")
def init(client: CommandClient, recipe: str | None, only_list: bool, skill: bool) -> Initialized:
    """Write RECIPE.yaml, a commented flow that is ready to run, and its test in the current directory.

    With no RECIPE, write a small starter flow and list the others. A file is never overwritten.
    """
    if skill and (recipe is not None or only_list):
        raise click.UsageError("--skill takes no RECIPE and no --list.", click.get_current_context())
    if skill:
        path, link = write_skill()
        return {"skill": path, "link": link, "recipes": []}
    texts = {path.stem: path.read_text("utf-8") for path in sorted(RECIPES.glob("*.yaml")) if "." not in path.stem}
    listed = [_summary(name, text) for name, text in texts.items()]
    if only_list:
        return {"recipes": listed}
    name = STARTER if recipe is None else recipe.removesuffix(".yaml")
    if name not in texts:
        raise FoxflowError("ENOTFOUND", f"no recipe {name!r}{suggest(name, texts)}")
    others = [each for each in listed if each["name"] != name] if recipe is None else []
    path, test = f"{name}.yaml", f"{name}.test.yaml"
    _copy(path, test)
    return {**_summary(name, texts[name]), "path": path, "test": test, "recipes": others}


def _summary(name: str, text: str) -> Recipe:
    """Describe a recipe from its own text, so that the two cannot disagree."""
    description = re.findall(r"^description: (.*)", text, re.MULTILINE)[0]
    usage = re.findall(r"^# +(foxflow run .*)", text, re.MULTILINE)[0]
    return {"name": name, "description": description, "usage": usage}


def _copy(*names: str) -> None:
    """Copy these recipe files to the current directory: all of them, or none."""
    if taken := next(filter(os.path.lexists, names), None):
        message = f"{taken} exists already; move it away first, or see the other recipes with `foxflow init --list`"
        raise FoxflowError("EALREADY", message)
    for name in names:
        with open(name, "xb") as file:
            file.write((RECIPES / name).read_bytes())
