"""Checking that each of a flow's triggers could start it."""

from dataclasses import replace

from foxflow.engine import inputs
from foxflow.model.errors import FoxflowError
from foxflow.model.flow import FlowSettings
from foxflow.model.language import has_template
from foxflow.model.settings import Problem
from foxflow.model.triggers import CAUSE, Spec, WebhookTrigger
from foxflow.transforms.evaluator import Evaluator


def with_cause(settings: FlowSettings) -> FlowSettings:
    """What fired a run is an input like any other, so retry, fork and reuse need not know of triggers."""
    if not settings.triggers or settings.inputs is None or CAUSE in settings.inputs:
        return settings
    return replace(settings, inputs=settings.inputs | {CAUSE: {"default": None}})


async def check_triggers(settings: FlowSettings, evaluator: Evaluator) -> list[Problem]:
    declared = settings.inputs and {name: schema for name, schema in settings.inputs.items() if name != CAUSE}
    problems: list[Problem] = []
    webhooks: set[str] = set()
    for index, spec in enumerate(settings.triggers):
        problems += (each.under("triggers", index, "inputs") for each in await _check_inputs(spec, declared, evaluator))
        if isinstance(spec, WebhookTrigger):
            if spec.webhook in webhooks:
                problems.append(Problem(("triggers", index, "webhook"), "another trigger has this name", "EALREADY"))
            webhooks.add(spec.webhook)
    return problems


async def _check_inputs(spec: Spec, declared: inputs.Declared | None, evaluator: Evaluator) -> list[Problem]:
    if CAUSE in spec.inputs:
        return [Problem((CAUSE,), "is kept for what fired the run")]
    if templated := [name for name, value in spec.inputs.items() if has_template(value)]:
        return [Problem((name,), f"is not rendered; let a node read `inputs.{CAUSE}`") for name in templated]
    try:
        await inputs.completed(inputs.assigned(spec.inputs, {}, declared), declared, evaluator)
    except FoxflowError as error:
        return [Problem((), error.message, error.code)]
    return []
