"""`foxflow event`, for a person."""

from foxflow.cli.render.console import say, text
from foxflow.model.values import Object


def emitted(data: Object) -> None:
    say("Emitted ", text(data["name"], "bold"), " ", text(data["id"], "dim"))
