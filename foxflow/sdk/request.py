"""How a method is written once, and is blocking on one client and a coroutine on the other."""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import update_wrapper, wraps
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload

from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.values import Json, Object
from foxflow.sdk.conversion import as_json

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Request(Generic[T]):
    method: str
    params: Object
    read: Callable[[Json], T]
    """Makes the caller's value of the RPC result."""
    creates: bool = False
    """It may be a workspace's first, and so makes the state directory."""

    def plain(self) -> "Request[T]":
        """With JSON for the caller's values. An environment is left alone, since its names need not be UTF-8."""
        params = {key: value if key == "env" else as_json(value, f"`{key}`") for key, value in self.params.items()}
        return replace(self, params=params)


class _Blocking(Protocol):
    def _send(self, request: Request[T]) -> T: ...


class _Awaiting(Protocol):
    async def _send_async(self, request: Request[T]) -> T: ...


class operation(Generic[P, T]):  # noqa: N801
    """Turns a method that describes a request into one that sends it, in its client's own manner."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Request[T]]) -> None:
        @wraps(describe)
        def blocking(client: _Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return client._send(describe(client, *args, **kwargs).plain())

        async def awaiting(client: _Awaiting, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return await client._send_async(describe(client, *args, **kwargs).plain())

        self._blocking = blocking
        self._awaiting = update_wrapper(awaiting, describe)

    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, client: _Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: _Awaiting, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: object, owner: type) -> Callable[..., Any]:
        function = self._awaiting if hasattr(owner, "_send_async") else self._blocking
        return function if client is None else MethodType(function, client)


@contextmanager
def coded() -> Iterator[None]:
    """A fault of the disk or the socket is `EIO`, as it is on the command line."""
    try:
        yield
    except OSError as error:
        raise FoxflowError.of(as_failure(error)) from error
