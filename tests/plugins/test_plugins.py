"""`--quick` and the time limit, each in a pytest of its own."""

import subprocess
import sys
import textwrap
from pathlib import Path
from xml.etree import ElementTree

from tests.workbench import PATIENCE, eventually


def run_pytest(fox, source, *options):
    """Run this test file with our plug-ins, and return what went wrong in each test, or why it was skipped."""
    fox.write("test_it.py", textwrap.dedent(source))
    plugins = ["-p", "tests.plugins.quick", "-p", "tests.plugins.time_limit"]
    argv = [sys.executable, "-m", "pytest", *plugins, "--basetemp=tmp", "--junitxml=report.xml", *options]
    env = fox.env | {"PYTHONPATH": str(Path(__file__).parents[2])}
    subprocess.run(argv, cwd=fox.root, env=env, timeout=PATIENCE)
    outcomes = {}
    for case in ElementTree.parse(fox.root / "report.xml").iter("testcase"):
        outcomes.setdefault(case.get("name"), []).extend((part.tag, part.get("message")) for part in case)
    return outcomes


def test_quick_runs_only_the_tests_that_start_no_process(fox):
    source = """
        import asyncio, os, subprocess, pytest

        @pytest.fixture
        def server():
            subprocess.run(["touch", "started"])

        def test_pure(): pass
        def test_wrong(): assert False
        def test_with_a_workbench(fox): pass
        def test_in_a_fixture(server): pass
        def test_directly(): os.system("touch started")

        def test_in_a_task_group():
            async def main():
                async with asyncio.TaskGroup() as group:
                    group.create_task(asyncio.create_subprocess_exec("touch", "started"))
            asyncio.run(main())
    """
    skipped = [("skipped", "it starts a process")]
    assert run_pytest(fox, source, "--quick") == {
        "test_pure": [],
        "test_wrong": [("failure", "assert False")],
        "test_in_a_fixture": skipped,
        "test_directly": skipped,
        "test_in_a_task_group": skipped,
    }
    assert not (fox.root / "started").exists()


def test_the_time_limit_ends_any_hang_under_xdist_and_leaves_no_process(fox):
    source = """
        import asyncio, subprocess, time, pytest, uvloop

        pytestmark = pytest.mark.timeout(1)

        @pytest.fixture
        def slow_setup():
            time.sleep(1000)

        @pytest.fixture
        def slow_teardown():
            yield
            time.sleep(1000)

        def test_setup(slow_setup): pass
        def test_teardown_after_a_failure(slow_teardown): assert False
        def test_asyncio(): asyncio.run(asyncio.sleep(1000))
        def test_uvloop(): uvloop.run(asyncio.sleep(1000))

        def test_process():
            with subprocess.Popen(["sleep", "1000"]):
                time.sleep(1000)
    """
    outcomes = run_pytest(fox, source, "-n", "1")
    assert len(outcomes) == 5
    assert [name for name, found in outcomes.items() if "Timeout" not in str(found)] == []
    eventually(lambda: not fox.processes())
