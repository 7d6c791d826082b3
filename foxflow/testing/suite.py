"""Finding test files, and running all of their cases."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from foxflow.model.config import Limits, read_config
from foxflow.model.errors import FoxflowError, RunError
from foxflow.model.settings import Problem, problems_of, validation_error
from foxflow.model.values import Object
from foxflow.model.workspace import Workspace
from foxflow.testing.cases import SUFFIXES, Case, read_cases
from foxflow.testing.interruption import deferred_interrupts
from foxflow.testing.listing import files_in
from foxflow.testing.trial import try_case


def run_tests(workspace: Workspace, paths: Sequence[str], on_result: Callable[[Object], None]) -> Object:
    """Nothing runs unless every file can be read. If a case fails, the error has the whole report as its `data`."""
    root, results = Path(workspace.root), []
    cases = _read(list(dict.fromkeys(_find(paths or [workspace.root]))), read_config(root).limits)
    for case in cases:
        began = time.monotonic()
        with deferred_interrupts() as checkpoint:
            problems = try_case(case, root, checkpoint)
        results.append(_result(case, problems, time.monotonic() - began))
        on_result(results[-1])
    failed = sum(not result["passed"] for result in results)
    report = {"passed": len(results) - failed, "failed": failed, "tests": results}
    if failed:
        error = RunError("EEXEC", f"{failed:,} of {len(results):,} test{'' if len(results) == 1 else 's'} failed")
        error.data = report
        raise error
    return report


def _find(paths: Sequence[str]) -> Iterator[str]:
    """A path with no tests is an error, so that a mistake in CI cannot pass."""
    for path in paths:
        if not os.path.isdir(path):
            yield os.path.relpath(path or os.curdir)
        elif found := [file for file in files_in(Path(path).resolve()) if file.name.endswith(SUFFIXES)]:
            yield from map(os.path.relpath, found)
        else:
            raise FoxflowError("ENOTFOUND", f"there is no *.test.yaml file in {path}; `foxflow init` writes an example")


def _read(files: list[str], limits: Limits) -> list[Case]:
    cases, problems = [], []
    for file in files:
        try:
            cases += read_cases(file, limits)
        except FoxflowError as error:
            problems += problems_of(error)
    if problems:
        raise validation_error(problems)
    return cases


def _result(case: Case, problems: list[Problem], seconds: float) -> Object:
    return {
        "file": case.file,
        "case": case.name,
        "passed": not problems,
        "duration_ms": round(seconds * 1000),
        "problems": validation_error(problems).details["problems"] if problems else [],
    }
