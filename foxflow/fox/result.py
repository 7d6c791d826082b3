"""The node's `schema` as the agent's output type. A result that fits is pushed, so it is as safe as any other push."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from pydantic_ai import ModelRetry, NativeOutput, PromptedOutput, StructuredDict, ToolOutput
from pydantic_ai.models import Model

from foxflow.client.blocking import RpcClient
from foxflow.executors.agents.final_message import json_in
from foxflow.fox.job import Job
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object, encode
from foxflow.transforms import schemas

_PURPOSE = "Report your result, once the work is done. This ends your turn, and takes the place of any push command."
_MENDABLE = ("ESCHEMA", "ELIMIT", "EPARSE")


class Result(NamedTuple):
    value: Json


def as_tool(job: Job) -> ToolOutput[Result]:
    return ToolOutput(_receiver(job), name="report", description=_PURPOSE)


def as_message(job: Job, model: Model) -> NativeOutput[Result] | PromptedOutput[Result]:
    """A server that constrains its decoding gets a valid result out of even the smallest model."""
    is_constrained = model.profile.get("supports_json_schema_output")
    return NativeOutput(_receiver(job)) if is_constrained else PromptedOutput(_receiver(job))


async def in_message(text: str, job: Job) -> Result | None:
    for value in json_in(text):
        try:
            return await _accept(value, job)
        except ModelRetry as flaw:
            job.audience.remark(f"the JSON in the final message is not the result: {flaw.message}")
    return None


def _receiver(job: Job) -> Callable[[Object], Awaitable[Result]]:
    async def result(given: Object) -> Result:
        if "result" not in given:
            raise ModelRetry('Give the result under the key "result".')
        return await _accept(given["result"], job)

    result.__annotations__["given"] = StructuredDict(_wrapped(job.assignment.schema))
    return result


def _wrapped(schema: Json) -> Object:
    """Providers take only an object. A `$ref` would lead astray inside one, so such a schema is only described."""
    if not isinstance(schema, dict):
        schema = {"description": "Any JSON."}
    elif '"$ref":' in (text := encode(schema)):
        schema = {"description": f"JSON that satisfies this JSON Schema: {text}"}
    return {"type": "object", "properties": {"result": schema}, "required": ["result"], "additionalProperties": False}


async def _accept(value: Json, job: Job) -> Result:
    try:
        if job.assignment.pushes:
            await asyncio.to_thread(_push, value, job)
        elif job.assignment.schema is not None:
            schemas.check(job.assignment.schema, value, "the result")
    except FoxflowError as error:
        if error.code in _MENDABLE:
            raise ModelRetry(f"{error.code}: {error.message}") from None
        if error.code != "EALREADY":
            raise
        job.audience.remark("a result was pushed before this one, and stands")
    return Result(value)


def _push(value: Json, job: Job) -> None:
    run, node, attempt = (os.environ[f"FOXFLOW_{name}"] for name in ("RUN_ID", "NODE_ID", "ATTEMPT"))
    RpcClient(job.workspace).push(attempt, value, run=run, node=node)
