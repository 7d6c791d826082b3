"""The manual's samples run as printed, and are well typed."""

import subprocess
import sys

import foxflow
from foxflow import plugin
from tests.sdk.samples import ROOT, samples
from tests.workbench import PATIENCE

# Strict mode reports an `ignore` that is not needed, so each of these lines has to be an error.
TYPES = """
from typing import assert_type
import foxflow

async def main(blocking: foxflow.Client, awaiting: foxflow.AsyncClient) -> None:
    assert_type(blocking.wait("f", timeout=1).read_as(list[int]), list[int])
    assert_type(await awaiting.gates(run="f"), list[foxflow.Gate])
    blocking.start("f", inptu=1)  # type: ignore[call-arg]
    await awaiting.stop(1)  # type: ignore[arg-type]
    foxflow.Engine  # type: ignore[attr-defined]
"""


def test_the_samples_print_what_the_page_says(fox):
    for file, source, output in samples("python.md"):
        argv = [sys.executable, "-W", "error", fox.write(file, source)]
        done = subprocess.run(argv, cwd=fox.root, env=fox.env, capture_output=True, text=True, timeout=PATIENCE)
        assert (done.stdout, done.stderr, done.returncode) == (output, "", 0)


def test_the_samples_pass_strict_type_checking(fox):
    scripts = [each for each in (*samples("python.md"), *samples("plugins.md")) if each.file.endswith(".py")]
    files = [fox.write("typed.py", TYPES), *(fox.write(each.file, each.source) for each in scripts)]
    done = subprocess.run([sys.executable, "-m", "mypy", "--strict", *files], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_pages_name_all_that_is_public():
    methods = [name for name in dir(foxflow.Client) if not name.startswith("_")]
    for page, names in (("python.md", [*foxflow.__all__, *methods]), ("plugins.md", plugin.__all__)):
        text = (ROOT / "docs" / page).read_text()
        assert [name for name in names if name not in text and name != "__version__"] == []
