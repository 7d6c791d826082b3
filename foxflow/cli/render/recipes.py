"""Recipes."""

from foxflow.model.values import Object
from foxflow.terminal.console import say, table, text


def initialized(data: Object) -> None:
    if "skill" in data:
        say("Wrote ", text(data["skill"], "bold"), ", and linked ", text(data["link"]), " to it.")
    if "path" in data:
        say("Wrote ", text(data["path"], "bold"), ". Read it, then run it like this:\n")
        say("  ", text(data["usage"], "cyan"))
        say("\nOr try it with no agent, on the mocks in ", text(data["test"], "bold"), ":\n")
        say("  ", text("foxflow test", "cyan"))
        if data["recipes"]:
            say("\nFor a larger flow, run `foxflow init RECIPE`:\n")
    if data["recipes"]:
        table(("RECIPE", "DESCRIPTION"), ((recipe["name"], recipe["description"]) for recipe in data["recipes"]))
