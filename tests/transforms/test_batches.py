import asyncio

import pytest

from foxflow.model.config import Limits
from foxflow.model.errors import FoxflowError
from foxflow.transforms.base import TransformContext
from foxflow.transforms.evaluator import Evaluator
from foxflow.transforms.jq_filter import JqFilter
from foxflow.transforms.pool import EvaluatorPool


class CountingPool(EvaluatorPool):
    jobs = 0

    async def run(self, job):
        self.jobs += 1
        return await super().run(job)


def evaluate(filters, cancel=None):
    async def together():
        async with CountingPool() as pool:
            evaluator = Evaluator(pool, Limits(transform_timeout=2))
            calls = (
                evaluator.transform(JqFilter(each), number, TransformContext("", {}))
                for number, each in enumerate(filters)
            )
            tasks = [asyncio.create_task(call) for call in calls]
            await asyncio.sleep(0)
            if cancel is not None:
                tasks[cancel].cancel()
            return await asyncio.gather(*tasks, return_exceptions=True), pool.jobs

    return asyncio.run(together())


def test_jobs_that_come_together_share_round_trips():
    results, jobs = evaluate([". * 2"] * 200)
    assert results == [number * 2 for number in range(200)]
    assert jobs < 200


@pytest.mark.parametrize(("bad", "code"), [("error", "EPARSE"), ("until(false; .)", "ETIMEOUT")])
def test_a_bad_job_harms_none_of_its_batch(bad, code):
    (*before, error, after), _ = evaluate([".", ".", bad, "."])
    assert isinstance(error, FoxflowError)
    assert (before, error.code, after) == ([0, 1], code, 3)


@pytest.mark.parametrize("canceled", [0, 1])
def test_canceling_one_job_leaves_the_others(canceled):
    results, _ = evaluate(["."] * 3, cancel=canceled)
    assert isinstance(results.pop(canceled), asyncio.CancelledError)
    assert results == [1 - canceled, 2]
