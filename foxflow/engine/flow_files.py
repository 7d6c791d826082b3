"""Validating flow files, which needs neither a daemon nor a workspace's state."""

import asyncio
import os
from collections.abc import Sequence

from foxflow.engine.planning import make_plan
from foxflow.executors.kind import Site
from foxflow.model.errors import FoxflowError
from foxflow.model.flow import Flow
from foxflow.model.flow_file import FlowFile, read_flow_document, read_flow_file
from foxflow.model.settings import Problem, problems_of, refusal
from foxflow.model.values import Object
from foxflow.transforms.evaluator import Evaluator
from foxflow.transforms.pool import EvaluatorPool


async def read_file(name: str | Object, cwd: str | None, site: Site) -> FlowFile:
    """`name` is relative to `cwd`, else to the workspace, or is the document itself.

    A large one must not hold up the daemon's other work.
    """
    root = str(site.workspace)
    if not isinstance(name, str):
        return await asyncio.to_thread(read_flow_document, name, cwd or root, root, site.config.limits)
    return await asyncio.to_thread(read_flow_file, os.path.join(cwd or root, name), root, site.config.limits, name)


async def validate(names: Sequence[str | Object], cwd: str | None, site: Site, pool: EvaluatorPool) -> Object:
    """Raises one error with the problems of all the files."""
    problems: list[Problem] = []
    sound = []
    for name in names:
        try:
            file = await read_file(name, cwd, site)
            flow = Flow("", file.name, file.description, 0, 0)
            await make_plan(flow, file.definition, site, Evaluator(pool, site.config.limits), file)
            sound.append({"file": file.shown, "name": file.name, "nodes": len(file.definition.nodes)})
        except FoxflowError as error:
            problems += problems_of(error)
    if problems:
        raise refusal(list(dict.fromkeys(problems)))
    return {"valid": True, "files": sound}
