"""Validating flow files, which needs neither a daemon nor a workspace's state."""

import asyncio
import os
from collections.abc import Sequence

from foxflow.engine.planning.planner import make_plan
from foxflow.executors.kind import PlanContext
from foxflow.model.errors import FoxflowError
from foxflow.model.flow import Flow
from foxflow.model.flowfile.reading import FlowFile, read_flow_document, read_flow_file
from foxflow.model.settings import Problem, problems_of, validation_error
from foxflow.model.values import Object
from foxflow.transforms.evaluator import Evaluator
from foxflow.transforms.pool import EvaluatorPool


async def read_file(name: str | Object, cwd: str | None, context: PlanContext) -> FlowFile:
    """`name` is relative to `cwd`, else to the workspace, or is the document itself.

    A large one must not hold up the daemon's other work.
    """
    root = str(context.workspace)
    if not isinstance(name, str):
        return await asyncio.to_thread(read_flow_document, name, cwd or root, root, context.config.limits)
    return await asyncio.to_thread(read_flow_file, os.path.join(cwd or root, name), root, context.config.limits, name)


async def validate(names: Sequence[str | Object], cwd: str | None, context: PlanContext, pool: EvaluatorPool) -> Object:
    """Raises one error with the problems of all the files."""
    problems: list[Problem] = []
    sound = []
    for name in names:
        try:
            file = await read_file(name, cwd, context)
            flow = Flow("", file.name, file.description, 0, 0)
            await make_plan(flow, file.definition, context, Evaluator(pool, context.config.limits), file)
            sound.append({"file": file.shown, "name": file.name, "nodes": len(file.definition.nodes)})
        except FoxflowError as error:
            problems += problems_of(error)
    if problems:
        raise validation_error(list(dict.fromkeys(problems)))
    return {"valid": True, "files": sound}
