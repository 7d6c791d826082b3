"""`foxflow init`: a copy of one of the flow files in `foxflow/recipes/`."""

import re
from pathlib import Path

import click

from foxflow.cli.command import Session, command
from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.values import Json, Object

RECIPES = Path(__file__).parents[1] / "recipes"
STARTER = "starter"


@command("init", "foxflow init", "foxflow init review-panel", view="recipes.initialized")
@click.argument("recipe", required=False)
@click.option("--list", "only_list", is_flag=True, help="List the recipes, and write nothing.")
def init(session: Session, recipe: str | None, only_list: bool) -> Json:
    """Write RECIPE.yaml, a commented flow that is ready to run, in the current directory.

    With no RECIPE, write a small starter flow and list the others. A file is never overwritten.
    """
    texts = {path.stem: path.read_text("utf-8") for path in sorted(RECIPES.glob("*.yaml"))}
    listed = [_summary(name, text) for name, text in texts.items()]
    if only_list:
        return {"recipes": listed}
    name = STARTER if recipe is None else recipe.removesuffix(".yaml")
    if name not in texts:
        raise FoxflowError("ENOTFOUND", f"no recipe {name!r}{suggest(name, texts)}")
    others = [each for each in listed if each["name"] != name] if recipe is None else []
    return {**_summary(name, texts[name]), "path": _write(f"{name}.yaml", texts[name]), "recipes": others}


def _summary(name: str, text: str) -> Object:
    """Read from the recipe itself, so that the two cannot disagree."""
    description = re.findall(r"^description: (.*)", text, re.MULTILINE)[0]
    usage = re.findall(r"^# +(foxflow run .*)", text, re.MULTILINE)[0]
    return {"name": name, "description": description, "usage": usage}


def _write(path: str, text: str) -> str:
    try:
        with open(path, "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        message = f"{path} exists already; move it away first, or see the other recipes with `foxflow init --list`"
        raise FoxflowError("EALREADY", message) from None
    return path
