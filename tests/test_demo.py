"""The demo, and the manual's examples, run as a reader would run them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.workbench import FOXFLOW, PATIENCE

ROOT = Path(__file__).parents[1]
DEMO = ROOT / "examples" / "demo.sh"


def shell(fox, *args, cwd=None):
    env = fox.env | {"PATH": os.pathsep.join([str(FOXFLOW.parent), fox.env["PATH"]])}
    return subprocess.run(
        ["sh", "-e", *args], cwd=cwd or fox.root, env=env, capture_output=True, text=True, timeout=PATIENCE
    )


def example(page, holding):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return next(block for block in blocks if holding in block)


@pytest.fixture
def repository(fox):
    commit = "git add . && git -c user.name=Fox -c user.email=fox@example.com commit -qm change"
    script = f"git init -q; seq 500 > large.txt; echo one > busy.md; {commit}; echo two >> busy.md; {commit}"
    shell(fox, "-c", script).check_returncode()
    return fox.root


def test_the_demo_writes_its_report_and_can_run_again(fox, repository):
    report = repository / "demo-report.md"
    for _ in range(2):
        done = shell(fox, DEMO)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "The most-changed file is busy.md. The largest is large.txt." in report.read_text()
        assert report.read_text() in done.stdout
        report.unlink()
    assert [run["run_state"] for run in fox.ok("flow", "runs")["runs"]] == ["completed", "completed"]


def test_the_backlog_demo_lands_every_task_and_leaves_nothing(fox, tmp_path_factory):
    fox.env["TMPDIR"] = str(scratch := tmp_path_factory.mktemp("t"))
    done = shell(fox, DEMO.with_name("backlog_demo.sh"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "# `backlog`: completed (3 landed)" in done.stdout
    assert done.stdout.count("resolved by an agent") == 1
    assert "`README.md`, `mean.py`, `mean.txt`" in done.stdout
    assert [*scratch.iterdir(), *fox.root.iterdir()] == []


def test_outside_a_repository_the_demo_fails_and_says_why(fox):
    done = shell(fox, DEMO)
    assert done.returncode == 1
    assert "This script surveys a git repository" in done.stdout
    assert not (fox.root / "demo-report.md").exists()


def test_the_readmes_commands_write_the_report(fox, repository):
    shutil.copytree(DEMO.parent, repository / "examples")
    done = shell(fox, "-c", example("README.md", "flow create"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "large.txt" in (repository / "demo-report.md").read_text()


@pytest.mark.parametrize(
    ("page", "output"),
    [("flows", "The tests exited with 3."), ("exec", "1 files"), ("agents", {"ship": True})],
)
def test_a_pages_example_gives_its_output(fox, repository, page, output):
    done = shell(fox, "-c", example(f"docs/{page}.md", "flow create"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["data"]["output"] == output


@pytest.mark.skipif(not shutil.which("socat", path=os.defpath), reason="socat is not installed")
def test_the_socat_example_creates_a_flow(fox):
    done = shell(fox, "-c", example("docs/daemon.md", "socat"))
    assert json.loads(done.stdout)["result"]["name"] == "review"
