"""`flow.graph` and `schema`."""

from dataclasses import dataclass
from typing import Literal

from foxflow.daemon.method import Call, Env, plan_context
from foxflow.engine.planning.file_schema import file_schema
from foxflow.engine.views.diagram import draw, draw_file
from foxflow.model.errors import FoxflowError
from foxflow.model.language import Settings
from foxflow.model.values import Object


@dataclass(frozen=True)
class Graph(Settings):
    flow: str | None = None
    file: str | None = None
    format: Literal["mermaid", "dot"] = "mermaid"
    cwd: str | None = None
    env: Env = None


async def graph(call: Call, params: Graph) -> Object:
    engine = call.engine
    if params.flow is not None and params.file is None:
        text = draw(await engine.flows.definition(await engine.flows.get(params.flow)), params.format)
    elif params.file is not None and params.flow is None:
        context = plan_context(engine.workspace, params.env)
        text = await draw_file(params.file, params.cwd, context, engine.pool, params.format)
    else:
        raise FoxflowError("EARG", "give either `flow` or `file`")
    return {"format": params.format, "text": text}


@dataclass(frozen=True)
class Schema(Settings):
    pass


async def schema(call: Call, params: Schema) -> Object:
    return file_schema()
