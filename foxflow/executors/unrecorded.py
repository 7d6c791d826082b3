"""The ledger of a hook or a git command, whose output is not logged. If it fails, that is in its error."""

from foxflow.model.errors import FoxflowError
from foxflow.model.usage import Usage
from foxflow.model.values import Json, Object


class Unrecorded:
    cursor = session = None
    has_pushed = False

    def report(self, progress: Object, cursor: Json) -> None:
        return

    def end_turn(self, turns: int) -> bool:
        return False

    def spend(self, turn: int, agent: str, model: str | None, usage: Usage) -> None:
        return

    async def push(self, value: Json) -> Object:
        raise FoxflowError("ESTATE", "only a node has a result to push")

    async def ask(self, key: str, question: Object) -> Object:
        raise FoxflowError("ESTATE", "only an agent can ask a question")

    def withdraw(self, key: str) -> None:
        return
