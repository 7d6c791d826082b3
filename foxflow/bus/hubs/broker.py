"""What the hubs on a server have in common: credentials, a deadline for each request, and errors without passwords."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import ClassVar
from urllib.parse import unquote, urlsplit

from foxflow.bus.hubs.hub import Hub, UnreachableError
from foxflow.model.errors import FoxflowError
from foxflow.model.extras import require_extra
from foxflow.model.hub import BROKERS, HubSettings
from foxflow.model.secrets import MASK

DEADLINE = 10.0
_REQUESTS_AT_ONCE = 8


class Broker(Hub):
    """The base of the hubs that are on a server."""

    library_error: ClassVar[type[Exception]]
    """The base of its client library's exceptions."""

    def __init__(self, settings: HubSettings, password: str | None) -> None:
        super().__init__()
        self._settings = settings
        self._user = unquote(urlsplit(settings.hub).username or "") or None
        self._password = password
        self._requests = asyncio.Semaphore(_REQUESTS_AT_ONCE)

    def _is_outage(self, error: Exception) -> bool:
        return isinstance(error, OSError)

    @asynccontextmanager
    async def _request(self) -> AsyncIterator[asyncio.Timeout]:
        """Hold the block to the deadline and to the limit on concurrent requests, and translate its errors."""
        with self._translated():
            async with self._requests, asyncio.timeout(DEADLINE) as deadline:
                yield deadline

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """Turn the library's errors into `EIO`, without the password."""
        try:
            yield
        except (OSError, self.library_error) as error:
            cause = str(error).rstrip(".") or ("no answer" if isinstance(error, TimeoutError) else type(error).__name__)
            cause = cause.replace(self._password, MASK) if self._password else cause
            hub, remedy = f"the event hub {self._settings.address}", "check the server, and [events] in foxflow.toml"
            if self._is_outage(error):
                raise UnreachableError("EIO", f"cannot reach {hub}: {cause}; {remedy}") from None
            raise FoxflowError("EIO", f"{hub} refused: {cause}; {remedy}") from None


def password_for(settings: HubSettings, env: Mapping[str, str]) -> str | None:
    """Return the hub's password from the variable that the settings name, if they name one."""
    if (name := settings.password_env) is None:
        return None
    if not env.get(name):
        raise FoxflowError("EARG", f"the variable {name} is not set; events.password_env names it for the hub")
    return env[name]


def broker_for(settings: HubSettings, password: str | None) -> Broker:
    """Return the hub that the settings' URL names. It connects when it is first used."""
    extra = BROKERS[urlsplit(settings.hub).scheme]
    require_extra(extra, f"the hub {settings.address}")
    broker: Broker = importlib.import_module(f"foxflow.bus.hubs.{extra}").HUB(settings, password)
    return broker
