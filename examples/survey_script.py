#!/usr/bin/env python3
"""A script that stands in for an agent, so that the demo needs no model and no key.

It ignores its prompt. It finds the most-changed and the largest files that git tracks under the current directory,
and pushes them as its node's result, with the command that an agent would use.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

TOP = 5


def main() -> int:
    try:
        run, node, attempt = (os.environ[f"FOXFLOW_{name}"] for name in ("RUN_ID", "NODE_ID", "ATTEMPT"))
    except KeyError as missing:
        sys.exit(f"{missing} is not set: this script is meant to be an agent node's cli_cmd.")
    result = survey()
    print("Pushing the result.", flush=True)
    push = ["foxflow", "flow", "output", run, "--node", node, "--attempt", attempt, "--data", "-"]
    return subprocess.run(push, input=json.dumps(result).encode(), check=False).returncode


def survey() -> dict[str, Any]:
    print("Listing the tracked files.", flush=True)
    tracked = set(git("ls-files", "-z"))
    print(f"Reading the history of {count(len(tracked), 'file')}.", flush=True)
    # With --ignore-missing, a branch that has no commits yet has an empty history and is no error.
    commits = int(git("rev-list", "--count", "--ignore-missing", "HEAD", "--", ".")[0])
    log = ("log", "-z", "--format=", "--name-only", "--relative", "--no-renames", "--no-show-signature")
    changes = Counter(name for name in git(*log) if name in tracked) if commits else Counter()
    print("Measuring the files.", flush=True)
    sizes = {name: os.path.getsize(name) for name in tracked if os.path.isfile(name) and not os.path.islink(name)}

    most_changed = [{"file": shown(name), "commits": changes[name]} for name in top(changes)]
    largest = [{"file": shown(name), "lines": count_lines(name), "bytes": sizes[name]} for name in top(sizes)]
    history = count(commits, "commit") if commits else "no commits yet"
    summary = f"{shown(Path.cwd().name)} has {count(len(tracked), 'tracked file')} and {history}."
    if most_changed:
        summary += f" The most-changed file is {most_changed[0]['file']}."
    if largest:
        summary += f" The largest is {largest[0]['file']}."
    return {"summary": summary, "most_changed": most_changed, "largest": largest}


def git(*arguments: str) -> list[str]:
    """Run git, and return its NUL-separated fields. Any other separator can be part of a file's name."""
    done = subprocess.run(["git", *arguments], capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"This script surveys a git repository, and git says: {os.fsdecode(done.stderr).strip()}")
    return [os.fsdecode(field) for field in done.stdout.split(b"\0") if field]


def top(scores: dict[str, int]) -> list[str]:
    return sorted(scores, key=lambda name: (-scores[name], name))[:TOP]


def count_lines(name: str) -> int:
    with open(name, "rb") as file:
        return sum(1 for _ in file)


def shown(name: str) -> str:
    return os.fsencode(name).decode("utf-8", "replace")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"The survey cannot go on: {error}")
