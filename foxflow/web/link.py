"""The page's way to the daemon: the SDK's transport, with replies left as JSON for the templates."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing

from foxflow.client.asynchronous import messages
from foxflow.client.blocking import result_of
from foxflow.model.values import Json, Object
from foxflow.model.workspace import Workspace


class Link:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    async def call(self, method: str, **params: Json) -> Json:
        incoming = messages(self.workspace, method, lambda: params, streams=False)
        *_, reply = [message async for message in incoming]
        return result_of(reply)

    async def stream(
        self, method: str, params: Callable[[], Object], take: Callable[[Object], Awaitable[None]]
    ) -> None:
        """`params` is asked again after each restart of the daemon, and says where to go on from."""
        async with aclosing(messages(self.workspace, method, params, streams=True)) as incoming:
            async for message in incoming:
                if "id" in message:
                    result_of(message)
                else:
                    await take(message["params"])
