"""Requests, and the decorator that makes a method blocking on one client and a coroutine on the other."""

from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import update_wrapper, wraps
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload

from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.values import Json, Object
from foxflow.protocol import methods
from foxflow.protocol.methods import Method
from foxflow.sdk.conversion import as_json

P = ParamSpec("P")
T = TypeVar("T")
RpcResult = TypeVar("RpcResult")


@dataclass(frozen=True)
class Request(Generic[T]):
    """An RPC call that is yet to be sent, by either client."""

    method: Method[..., Any, Any]
    params: Object
    read: Callable[[Json], T]
    """Makes the caller's value of the RPC result."""

    @property
    def creates_workspace(self) -> bool:
        """Whether it may be a workspace's first call, and so makes the state directory."""
        return self.method in (methods.VALIDATE, methods.FLOW_APPLY, methods.RUN)


def request(
    method: Method[P, Any, RpcResult], read: Callable[[RpcResult], T], /, *_: P.args, **params: P.kwargs
) -> Request[T]:
    """Describe a call, with JSON for the caller's values. An environment is left alone, as it need not be UTF-8."""
    as_sent = {
        key: each if key == "env" else as_json(each, f"`{key.removesuffix('_')}`") for key, each in params.items()
    }
    return Request(method, as_sent, read)


def log_arguments(run: str, node: str | None, since: int) -> tuple[str, str | None, int]:
    """Return the arguments of `logs` as JSON values."""
    run, node, since = as_json([run, node, since], "the arguments")
    return run, node, since


class _Blocking(Protocol):
    def _send(self, request: Request[T]) -> T: ...


class _Awaiting(Protocol):
    async def _send_async(self, request: Request[T]) -> T: ...


class operation(Generic[P, T]):  # noqa: N801
    """Turns a method that describes a request into one that sends it, blocking or async as its client is."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Request[T]]) -> None:
        @wraps(describe)
        def blocking(client: _Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return client._send(describe(client, *args, **kwargs))

        async def awaiting(client: _Awaiting, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return await client._send_async(describe(client, *args, **kwargs))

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
def translated_errors() -> Iterator[None]:
    """Raise a fault of the disk or the socket as `EIO`, as the command line does."""
    try:
        yield
    except OSError as error:
        raise FoxflowError.of(as_failure(error)) from error
