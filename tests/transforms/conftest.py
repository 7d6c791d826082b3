import asyncio
import threading

import pytest
import uvloop

from foxflow.model.config import Limits
from foxflow.model.language import Language, Snippet
from foxflow.transforms.evaluator import Evaluator
from foxflow.transforms.pool import EvaluatorPool


class BlockingEvaluator:
    """A real evaluator, with its loop in another thread."""

    def __init__(self, loop, pool):
        self._loop = loop
        self._pool = pool

    def call(self, method, *arguments, **limits):
        work = getattr(Evaluator(self._pool, Limits(**limits)), method)(*arguments)
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def render(self, source, data=None, language=Language.VALUE, **names):
        return self.call("render", [Snippet(("prompt",), language, source)], {"data": data, **names})[0]

    def read(self, source, language=Language.VALUE):
        return self.call("inspect", [Snippet(("key",), language, source)])[0]


@pytest.fixture(scope="session")
def evaluator():
    loop, pool = uvloop.new_event_loop(), EvaluatorPool()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield BlockingEvaluator(loop, pool)
    asyncio.run_coroutine_threadsafe(pool.__aexit__(None, None, None), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()
