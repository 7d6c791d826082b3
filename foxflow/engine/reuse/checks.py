"""What can be found wrong with `--from`, `--keep`, `--set` and mocks before a run starts."""

from collections.abc import AsyncIterator

from foxflow.engine.addresses import steps_named
from foxflow.engine.plan import Plan, Step
from foxflow.model.errors import FoxflowError
from foxflow.model.flowfile import mocks
from foxflow.model.language import KeyPath
from foxflow.model.settings import Problem, validation_error
from foxflow.model.values import Json
from foxflow.transforms.evaluator import Evaluator


async def check_reuse(plan: Plan, evaluator: Evaluator) -> None:
    """Raise one error for all that is wrong with a plan's `Reuse`."""
    problems: list[Problem] = []
    reuse = plan.reuse
    for option, names in (
        ("--from", reuse.again),
        ("--keep", reuse.kept),
        ("--set", reuse.given),
        ("mocks", reuse.mocks),
    ):
        for name in names:
            try:
                steps = steps_named(plan, name)
            except FoxflowError as error:
                problems.append(Problem((option,), error.message, error.code))
                continue
            for step in steps if option in ("--set", "mocks") else ():
                find = _set_problems if option == "--set" else _mock_problems
                problems += [problem async for problem in find(plan, name, step, evaluator)]
    if problems:
        raise validation_error(problems)


async def _set_problems(plan: Plan, name: str, step: Step, evaluator: Evaluator) -> AsyncIterator[Problem]:
    value, path = plan.reuse.given[name], ("--set", name)
    is_whole_fanout = step.policy.for_each and "." not in name.rpartition("/")[2]
    if is_whole_fanout and not isinstance(value, list):
        yield Problem(path, f"should be an array, with a result for each item; `{name}.0=…` sets one", "ESCHEMA")
        return
    for result in value if is_whole_fanout else [value]:
        if problem := await _schema_problem(step, result, path, evaluator):
            yield problem


async def _mock_problems(plan: Plan, name: str, step: Step, evaluator: Evaluator) -> AsyncIterator[Problem]:
    for path, mock in mocks.entries(plan.reuse.mocks[name], ("mocks", name)):
        if problem := mocks.problem_of(mock, path):
            yield problem
        elif mock.form in ("$approve", "$reject") and not step.traits.asks:
            yield Problem(path, f"{mock.form} is for a gate, and {step.label!r} is not one")
        elif mock.form == "$result" and (problem := await _schema_problem(step, mock.value, path, evaluator)):
            yield problem


async def _schema_problem(step: Step, value: Json, path: KeyPath, evaluator: Evaluator) -> Problem | None:
    try:
        if step.policy.schema is not None:
            await evaluator.check(step.policy.schema, value, "it")
    except FoxflowError as error:
        return Problem(path, error.message, error.code)
    return None
