"""`foxflow event`, for a person."""

from foxflow.model.values import Object
from foxflow.terminal.console import say, text


def emitted(data: Object) -> None:
    say("Emitted ", text(data["name"], "bold"), " ", text(data["id"], "dim"))
