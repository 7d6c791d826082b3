"""Reading the hub for the event that a `wait` takes."""

from contextlib import aclosing

from foxflow.engine.scheduler import listening
from foxflow.engine.scheduler.state import Attempt, Instance
from foxflow.engine.template_context import template_context
from foxflow.executors.context import RunContext
from foxflow.model.errors import FoxflowError
from foxflow.model.language import Language, Snippet
from foxflow.model.outcome import Outcome
from foxflow.model.values import Json


async def listen(attempt: Attempt, run: RunContext) -> Outcome:
    """An event that fails the node counts as taken too, so that a retry goes on to the next."""
    instance, taken = attempt.instance, listening.taken(attempt)
    async with (
        run.hubs(run.config.events, run.env) as hub,
        aclosing(hub.read(listening.start(attempt), listening.awaited(attempt))) as emissions,
    ):
        while True:
            emission = await anext(emissions)
            facts = {"event_id": emission.id, "position": emission.position}
            try:
                if emission.position not in taken and await _accepts(instance, emission.data, run):
                    return Outcome(emission.data, facts=facts)
            except FoxflowError as error:
                return Outcome(error=error.failure, facts=facts)


async def _accepts(instance: Instance, payload: Json, run: RunContext) -> bool:
    step = instance.step
    if (match := step.settings.get("match")) is not None:
        names = template_context(step.reads.get("match", ()), instance.scope, instance, payload, run.env)
        [holds] = await run.evaluator.render([Snippet(("match",), Language.EXPRESSION, str(match))], names)
        if not holds:
            return False
    run.config.limits.check(payload, "the payload")
    if step.policy.schema is not None:
        await run.evaluator.check(step.policy.schema, payload, "the payload")
    return True
