"""`foxflow.toml`: the settings that a team commits."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import ByteSize, Field, PositiveInt

from foxflow.model import values
from foxflow.model.budget import WorkspaceBudget
from foxflow.model.cluster import ClusterSettings
from foxflow.model.decoding import decode_text
from foxflow.model.errors import FoxflowError
from foxflow.model.hub import HubSettings, HubTable
from foxflow.model.language import Settings
from foxflow.model.mcp_server import McpServer
from foxflow.model.settings import Duration, load, split_command
from foxflow.model.triggers import WebhookSettings

FILE_NAME = "foxflow.toml"
_MIB = 2**20


@dataclass(frozen=True)
class Limits(Settings):
    """The `[limits]` table: bounds on sizes and times."""

    value_size: ByteSize = ByteSize(64 * _MIB)
    value_depth: Annotated[int, Field(gt=0, le=200)] = 200
    file_size: ByteSize = ByteSize(64 * _MIB)
    instances: PositiveInt = 1_000_000
    subflow_depth: Annotated[int, Field(gt=0, le=64)] = 32
    transform_timeout: Duration = 30.0
    transform_memory: ByteSize = ByteSize(2048 * _MIB)
    agent_timeout: Duration = 3600.0
    usage_wait: Duration = 86400.0
    recording_size: ByteSize = ByteSize(256 * _MIB)
    hook_timeout: Duration = 300.0
    exit_grace: Duration = 30.0
    kill_grace: Duration = 5.0
    ask_quiet: Duration = 2.0
    daemon_idle: Duration = 600.0

    def check(self, value: values.Json, what: str) -> values.Json:
        """Return a value that is within `value_size` and `value_depth`, or raise. `what` names it in the error."""
        return values.check_limits(value, what, size=self.value_size, depth=self.value_depth)


Level = Literal["read", "edit", "full"]


@dataclass(frozen=True)
class AgentEntry(Settings):
    """`[agents.NAME]`: another CLI, or what differs about a known one."""

    command: str | None = None
    like: str | None = None
    """The known CLI whose flags and events it shares."""
    model: str | None = None
    model_flags: list[str] = field(default_factory=lambda: ["--model", "{model}"])
    permissions: dict[Level, list[str]] = field(default_factory=dict)
    """The flags that hold it to each level."""

    def __post_init__(self) -> None:
        if self.command is not None:
            split_command(self.command)


_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


@dataclass(frozen=True)
class Price(Settings):
    """`[prices."MODEL"]`: dollars for a million tokens, for requests whose cost the CLI does not report."""

    input: _Dollars
    output: _Dollars
    cached_input: _Dollars | None = None
    """By default, that of `input`."""

    def cost(self, input_tokens: int, cached_tokens: int, output_tokens: int) -> float:
        """Return the dollars for these tokens. The cached ones are among the input."""
        cached = cached_tokens * (self.input if self.cached_input is None else self.cached_input)
        return ((input_tokens - cached_tokens) * self.input + cached + output_tokens * self.output) / 1e6


@dataclass(frozen=True)
class Config(Settings):
    """The whole of `foxflow.toml`."""

    agent: str | None = None
    model: str | None = None
    agents: dict[str, AgentEntry] = field(default_factory=dict)
    prices: dict[str, Price] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    budget: WorkspaceBudget = field(default_factory=WorkspaceBudget)
    webhooks: WebhookSettings | None = None
    mcp: dict[str, McpServer] = field(default_factory=dict)
    events: HubTable = field(default_factory=HubSettings)
    cluster: ClusterSettings = field(default_factory=ClusterSettings)

    def price_of(self, model: str | None) -> Price | None:
        """Return the price that the file gives a model. CLIs that serve several providers write `provider/model`."""
        return self.prices.get(model) or self.prices.get(model.rpartition("/")[2]) if model else None


def read_config(workspace: Path) -> Config:
    """Read the workspace's `foxflow.toml`. Without one, every setting has its default."""
    try:
        document = tomllib.loads(decode_text((workspace / FILE_NAME).read_bytes(), FILE_NAME))
    except FileNotFoundError:
        return Config()
    except tomllib.TOMLDecodeError as error:
        raise FoxflowError("EPARSE", f"{FILE_NAME} is not valid TOML: {error}") from None
    return load(Config, document, FILE_NAME)
