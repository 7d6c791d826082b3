"""The settings of a flow's `triggers`, and of the webhook listener."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, ClassVar, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, ByteSize, Discriminator, Field, PositiveInt, Tag

from foxflow.model.hub import EventName
from foxflow.model.language import Settings
from foxflow.model.settings import Duration
from foxflow.model.values import Json, Object

TRIGGER_INPUT = "trigger"
"""The input that tells a run what fired it."""

Overlap = Literal["skip", "queue", "replace"]


def _check_schedule(expression: str) -> str:
    from cronsim import CronSim, CronSimError

    try:
        first = next(CronSim(expression, datetime.now(UTC)), None)
    except (CronSimError, TypeError) as error:  # cronsim trips over a step after `1#2`
        raise ValueError(f"{expression!r} is not a schedule such as '0 9 * * 1': {str(error).lower()}") from None
    if first is None:
        raise ValueError(f"{expression!r} never comes")
    return expression


def _check_time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone such as 'Europe/Paris'") from None
    return name


def _check_glob(pattern: str) -> str:
    if {"", ".", ".."} & set(pattern.split("/")):
        raise ValueError(f"{pattern!r} should be a plain path within the workspace, such as 'docs/**/*.md'")
    return pattern


def _as_list(value: Json) -> Json:
    return [value] if isinstance(value, str) else value


_Glob = Annotated[str, AfterValidator(_check_glob)]
_Globs = Annotated[list[_Glob], Field(min_length=1), BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
_VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


@dataclass(frozen=True, kw_only=True)
class TriggerSpec(Settings):
    """The keys that every kind of trigger has."""

    kind: ClassVar[str]
    """The kind's name, which is also the key that says what the trigger listens to."""

    inputs: Object = field(default_factory=dict)
    overlap: Overlap = "skip"

    @property
    def subject(self) -> Json:
        """What the trigger listens to: its schedule, globs or name."""
        return getattr(self, self.kind)


@dataclass(frozen=True, kw_only=True)
class CronTrigger(TriggerSpec):
    kind: ClassVar[str] = "cron"

    cron: Annotated[str, AfterValidator(_check_schedule)]
    timezone: Annotated[str, AfterValidator(_check_time_zone)] | None = None
    catch_up: Duration = 3600.0


@dataclass(frozen=True, kw_only=True)
class WatchTrigger(TriggerSpec):
    kind: ClassVar[str] = "watch"

    watch: _Globs
    ignore: _Globs | None = None
    debounce: Duration = 1.0
    while_running: bool = False
    overlap: Overlap = "queue"


@dataclass(frozen=True, kw_only=True)
class EventTrigger(TriggerSpec):
    kind: ClassVar[str] = "event"

    event: EventName
    overlap: Overlap = "queue"


@dataclass(frozen=True, kw_only=True)
class WebhookTrigger(TriggerSpec):
    kind: ClassVar[str] = "webhook"

    webhook: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]
    token_env: _VariableName | None = None
    signature_env: _VariableName | None = None
    wait: Duration | None = None
    overlap: Overlap = "queue"

    def __post_init__(self) -> None:
        if (self.token_env is None) == (self.signature_env is None):
            raise ValueError("a webhook needs either `token_env` or `signature_env`, naming a variable with its secret")


_KINDS = [settings_type.kind for settings_type in TriggerSpec.__subclasses__()]


def _kind_tag(written: Json) -> str | None:
    """Return the tag of a trigger's kind. It is capitalised, or a problem's path would take it for a key."""
    kinds = [kind for kind in _KINDS if kind in written] if isinstance(written, dict) else []
    return kinds[0].title() if len(kinds) == 1 else None


AnyTrigger = Annotated[
    Annotated[CronTrigger, Tag("Cron")]
    | Annotated[WatchTrigger, Tag("Watch")]
    | Annotated[EventTrigger, Tag("Event")]
    | Annotated[WebhookTrigger, Tag("Webhook")],
    Discriminator(
        _kind_tag, custom_error_type="trigger", custom_error_message=f"should have exactly one of {', '.join(_KINDS)}"
    ),
]


@dataclass(frozen=True)
class WebhookSettings(Settings):
    """`[webhooks]` of `foxflow.toml`."""

    port: Annotated[int, Field(ge=0, lt=2**16)]
    host: Annotated[str, Field(pattern=r"^[A-Za-z0-9.:%_-]+$")] = "127.0.0.1"
    body_size: ByteSize = ByteSize(25 * 2**20)
    """As much as GitHub sends."""
    per_minute: PositiveInt = 60
    read_timeout: Duration = 10.0
    connections: PositiveInt = 64
