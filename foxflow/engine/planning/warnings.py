"""What is valid in a flow, but probably not what its author meant."""

import asyncio

from foxflow.engine.plan import Plan
from foxflow.executors.agents.roles import misspelling
from foxflow.executors.kind import PlanContext
from foxflow.model.language import has_template


async def warnings_of(plan: Plan, context: PlanContext) -> list[str]:
    """Return a warning for each role that looks like the misspelt name of a file."""
    roles = {step.settings.get("role") for step in plan.steps() if step.kind == "agent"}
    names = sorted(role for role in roles if role and not has_template(role))
    warnings = [await asyncio.to_thread(misspelling, name, context.workspace, context.env) for name in names]
    return list(filter(None, warnings))
