import asyncio
import os
import subprocess
import sys

import psutil
import pytest
import uvloop

from foxflow.model.errors import FoxflowError
from foxflow.model.language import Language, Snippet
from foxflow.transforms.base import TransformContext
from foxflow.transforms.builtin import RegexExtract
from foxflow.transforms.jq_filter import JqFilter
from foxflow.transforms.pool import EvaluatorPool
from foxflow.transforms.wire import EvaluatorJob

CONTEXT = TransformContext("/", {})
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS or PR_SET_PDEATHSIG")


def job(function, *arguments):
    return EvaluatorJob(function, arguments, "the job", 600, "its timeout", 2**31)


PID = job("os:getpid")
ENDLESS = job("time:sleep", 6000)


def in_pool(scenario, run=uvloop.run, **options):
    async def main():
        async with EvaluatorPool(**options) as pool:
            await scenario(pool)

    before = psutil.Process().children()
    run(main())
    assert set(psutil.Process().children()) <= set(before)


@pytest.mark.parametrize("run", [uvloop.run, asyncio.run])
def test_jobs_get_their_own_results(run):
    async def scenario(pool):
        assert await asyncio.gather(*(pool.run(job("operator:neg", -n)) for n in range(300))) == list(range(300))
        assert await pool.run(job("operator:add", "x" * 3_000_000, "y")) == "x" * 3_000_000 + "y"
        pid = await pool.run(PID)
        assert await pool.run(PID) == pid == os.getsid(pid)

    in_pool(scenario, run)


def test_a_runaway_does_not_hold_up_others_and_ends_with_the_pool():
    async def scenario(pool):
        first = await pool.run(PID)
        runaway = asyncio.create_task(pool.run(ENDLESS))
        assert await asyncio.create_task(pool.run(PID)) != first
        await pool.__aexit__(None, None, None)
        for late in (runaway, pool.run(PID)):
            with pytest.raises(FoxflowError, match="stopped"):
                await late

    in_pool(scenario)


def test_an_extra_worker_retires(tmp_path):
    async def scenario(pool):
        os.mkfifo(fifo := tmp_path / "fifo")
        # Neither end opens without the other, so this takes two workers.
        await asyncio.gather(pool.run(job("os:open", fifo, os.O_RDONLY)), pool.run(job("os:open", fifo, os.O_WRONLY)))
        await asyncio.wait(pool._served.values(), return_when=asyncio.FIRST_COMPLETED)
        assert len(pool._served) == 1
        assert not pool._growth_timer

    in_pool(scenario)


def test_cancelling_drops_a_queued_job_and_kills_a_running_one(tmp_path):
    async def scenario(pool):
        first = await pool.run(PID)
        tasks = [asyncio.create_task(pool.run(each)) for each in (ENDLESS, job("os:mkdir", tmp_path / "made"))]
        for task in tasks:
            asyncio.get_running_loop().call_soon(task.cancel)
        await asyncio.wait(tasks)
        assert await pool.run(PID) != first
        assert not (tmp_path / "made").exists()

    in_pool(scenario, max_workers=1)


def test_a_job_that_only_waits_has_a_deadline_too():
    async def scenario(pool):
        with pytest.raises(FoxflowError, match="took longer than the 50ms"):
            await pool.run(ENDLESS._replace(timeout=0.05))

    in_pool(scenario)


def test_a_freeze_does_not_count_against_a_jobs_deadline(tmp_path):
    async def scenario(pool):
        os.mkfifo(fifo := tmp_path / "fifo")
        worker = psutil.Process(await pool.run(PID))
        reading = asyncio.create_task(pool.run(job("pathlib:Path.read_text", fifo)._replace(timeout=2)))
        with await asyncio.to_thread(fifo.open, "w") as writer:
            worker.suspend()
            await asyncio.sleep(2.5)
            worker.resume()
            writer.write("done")
        assert await reading == "done"

    in_pool(scenario)


def test_a_crash_fails_only_its_own_job():
    async def scenario(pool):
        jobs = (job("os:abort"), job("builtins:id", lambda: "cannot be pickled"), job("operator:neg", 1))
        crashed, unsent, result = await asyncio.gather(*map(pool.run, jobs), return_exceptions=True)
        assert crashed.code == "ELIMIT"
        assert "pickle" in str(unsent) or "local object" in str(unsent)
        assert result == -1

    in_pool(scenario)


@pytest.mark.parametrize("command", [["/nonexistent/python"], [sys.executable, "-c", "raise SystemExit(3)"]])
def test_a_worker_that_cannot_start_is_reported(monkeypatch, command):
    async def scenario(pool):
        with pytest.raises(FoxflowError, match="could not start"):
            await pool.run(PID)

    monkeypatch.setattr("foxflow.transforms.pool._COMMAND", command)
    in_pool(scenario)


@pytest.mark.parametrize(
    ("arguments", "limits", "code", "named"),
    [
        ((JqFilter("until(false; .)"), 0, CONTEXT, 0.05), {}, "ETIMEOUT", "50ms of its timeout"),
        ((RegexExtract("(a+)+b"), "a" * 99, CONTEXT), {"transform_timeout": 0.05}, "ETIMEOUT", "transform_timeout"),
        ((JqFilter('"x" * 99'), 0, CONTEXT), {"value_size": 50}, "ELIMIT", "limits.value_size"),
        ((JqFilter("[[[1]]]"), 0, CONTEXT), {"value_depth": 2}, "ELIMIT", "limits.value_depth"),
        ((JqFilter("reduce range(20000) as $n (0; [.])"), 0, CONTEXT), {}, "ELIMIT", "limits.value_depth"),
        pytest.param(
            (JqFilter('"x" * 1e9'), 0, CONTEXT), {"transform_memory": 2**28}, "ELIMIT", "memory", marks=linux_only
        ),
    ],
)
def test_limits(evaluator, arguments, limits, code, named):
    with pytest.raises(FoxflowError, match=named) as raised:
        evaluator.call("transform", *arguments, **limits)
    assert raised.value.code == code
    assert evaluator.render("{{ 1 }}") == 1


@linux_only
def test_a_template_is_held_to_the_memory_limit(evaluator):
    with pytest.raises(FoxflowError, match=r"rendering prompt .* limits\.transform_memory"):
        evaluator.call("render", [Snippet(("prompt",), Language.TEXT, "{{ 'x' * 10**10 }}")], {})


DAEMON = """
import asyncio, uvloop
from foxflow.transforms.pool import EvaluatorPool
from foxflow.transforms.wire import EvaluatorJob

async def main():
    async with EvaluatorPool() as pool:
        await pool.run(EvaluatorJob("os:getpid", (), "", 60, "", 2**31))
        runaway = "import jq, os; os.write(2, b'running\\\\n'); jq.first('until(false; .)', 0)"
        await pool.run(EvaluatorJob("builtins:exec", (runaway,), "", 60, "", 2**31))

uvloop.run(main())
"""


@linux_only
def test_a_busy_worker_does_not_outlive_the_daemon():
    with subprocess.Popen([sys.executable, "-c", DAEMON], stderr=subprocess.PIPE) as daemon:
        try:
            assert daemon.stderr.readline() == b"running\n"
        finally:
            daemon.kill()
        daemon.communicate(timeout=30)  # the pipe closes only when the worker has ended too
