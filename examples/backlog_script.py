#!/usr/bin/env python3
"""A script that stands in for each agent of the `backlog` recipe, so that its demo needs no model and no key.

It knows the demo's three tasks by heart, and tells from its node's address which part to play.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Task(NamedTuple):
    title: str
    deps: list[str]
    code: str
    call: str
    answer: str


TASKS = {
    "add": Task("Add numbers", [], "def add(numbers):\n    return sum(numbers)\n", "add([1, 2])", "3"),
    "divide": Task("Divide numbers", [], "def divide(a, b):\n    return a / b\n", "divide(1, 2)", "0.5"),
    "mean": Task(
        "Take the mean of a list",
        ["add", "divide"],
        "from add import add\nfrom divide import divide\n\n\n"
        "def mean(numbers):\n    return divide(add(numbers), len(numbers))\n",
        "mean([1, 2])",
        "1.5",
    ),
}
README = Path("README.md")


def main() -> None:
    item, _, part = os.environ["FOXFLOW_NODE_ID"].rpartition("/")
    name = item.removeprefix("work.")
    if part == "plan":
        tasks = [{"id": key, "title": task.title, "details": "", "deps": task.deps} for key, task in TASKS.items()]
        push({"tasks": tasks})
    elif part == "code":
        write_code(name, TASKS[name])
        push({"summary": f"It is in {name}.py."})
    elif part == "review":
        push({"problems": [] if f"- {name}\n" in README.read_text() else [f"README.md does not list {name}."]})
    elif part == "revise":
        list_in_readme(name)
        push({"summary": f"It is in {name}.py, and README.md lists it."})
    elif part == "land":
        print("Keeping both sides of the conflict.")
        README.write_text(re.sub(r"(?m)^[<=>]{7}.*\n", "", README.read_text()))
    else:
        sys.exit(f"This script has no part for the node {part!r}.")


def write_code(name: str, task: Task) -> None:
    print(f"Writing {name}.py and its test.", flush=True)
    Path(f"{name}.py").write_text(task.code)
    Path(f"{name}.txt").write_text(f">>> from {name} import {name}\n>>> {task.call}\n{task.answer}\n")
    if not task.deps:  # the last task forgets this, for its review to find
        list_in_readme(name)


def list_in_readme(name: str) -> None:
    README.write_text(f"{README.read_text()}- {name}\n")


def push(result: object) -> None:
    run, node, attempt = (os.environ[f"FOXFLOW_{name}"] for name in ("RUN_ID", "NODE_ID", "ATTEMPT"))
    command = ["foxflow", "flow", "output", run, "--node", node, "--attempt", attempt, "--data", json.dumps(result)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    main()
