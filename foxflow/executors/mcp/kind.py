"""`mcp` nodes. The call is a program under the keeper, so a crash never repeats it, and a stop ends its server."""

import asyncio
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Annotated

from foxflow.executors.command import CommandResult, run_command
from foxflow.executors.context import AttemptContext
from foxflow.executors.kind import PROCESS_KEYS, NodeKind, PlanContext
from foxflow.executors.parts import Part, digest_of
from foxflow.executors.process import Processes, ProcessSettings
from foxflow.executors.skills.reply import read_reply, reported_error
from foxflow.keeper.launch import module_command
from foxflow.model.config import FILE_NAME, Config, Limits
from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.extras import require_extra
from foxflow.model.language import Language, has_template
from foxflow.model.mcp_server import McpServer, ToolRequest
from foxflow.model.policy import Policy
from foxflow.model.settings import Problem
from foxflow.model.traits import Traits
from foxflow.model.values import Json, Object, encode, shortened


@dataclass(frozen=True, kw_only=True)
class McpCall(ProcessSettings):
    """The settings of an `mcp` node."""

    server: Annotated[str, Language.TEXT]
    tool: Annotated[str, Language.TEXT]


class McpKind(NodeKind[McpCall]):
    """The `mcp` kind of node."""

    settings_types = (McpCall,)

    def supported_keys(self, config: Object) -> frozenset[str]:
        return PROCESS_KEYS

    def traits(self, config: Object, policy: Policy, context: PlanContext) -> Traits:
        return Traits("process", policy.timeout)

    def review(self, config: Object, context: PlanContext) -> Iterator[Problem]:
        name, own_env = str(config["server"]), config.get("env", {})
        try:
            server = None if has_template(name) else _find(name, context.config)
            if context.starting:
                require_extra("mcp", "an `mcp` node")
            if context.starting and server and isinstance(own_env, dict):
                server.ensure_set(name, {**context.env, **own_env})
        except FoxflowError as error:
            yield Problem(("server",), error.message, error.code)

    def parts(self, config: Object, context: PlanContext) -> Iterator[Part]:
        for name, server in context.config.mcp.items():
            if name == config["server"] or has_template(config["server"]):
                yield Part(f"the MCP server {name!r}", digest_of(server.command, server.url))

    async def execute(self, settings: McpCall, context: AttemptContext) -> Json:
        config = context.run.config
        request = ToolRequest(
            name=settings.server,
            server=_find(settings.server, config),
            tool=settings.tool,
            arguments=_arguments(context.data, _subject(settings)),
            most_bytes=int(config.limits.value_size),
        )
        stdin = await asyncio.to_thread(encode, vars(request) | {"server": asdict(request.server)})
        finished = await run_command(Processes(context, settings), module_command(__package__), stdin)
        return await finished.read("stdout", lambda stdout: _result(stdout, finished, settings, config.limits))


def _subject(settings: McpCall) -> str:
    return f"the tool {settings.tool!r} of {settings.server!r}"


def _result(stdout: str, finished: CommandResult, settings: McpCall, limits: Limits) -> Json:
    """Read the program's envelope, and return its data or raise its error."""
    if finished.exit.code == 0:
        return limits.check(read_reply(stdout, settings.tool), f"the result of {_subject(settings)}")
    ended = finished.error(f"the call to {_subject(settings)}")
    if reported := reported_error(stdout, settings.tool):
        raise FoxflowError(reported.code, reported.message, {**reported.details, "stderr": ended.details["stderr"]})
    raise ended


def _find(name: str, config: Config) -> McpServer:
    if name not in config.mcp:
        hint = suggest(name, config.mcp) or f"; add [mcp.{name}], with a `command` or a `url`"
        raise FoxflowError("ENOTFOUND", f"no MCP server {name!r} is named in {FILE_NAME}{hint}")
    return config.mcp[name]


def _arguments(data: Json, subject: str) -> Object:
    if data is not None and not isinstance(data, dict):
        message = f"{subject} takes an object of arguments, not {shortened(encode(data), 60)}; build one with `input`"
        raise FoxflowError("EARG", message)
    return data or {}
