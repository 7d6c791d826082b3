"""What a cached result is keyed on."""

import asyncio
import glob
import hashlib
import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

from foxflow.engine.plan import Plan, Step
from foxflow.engine.reuse.fingerprint import compared_keys, deep_fingerprint
from foxflow.engine.scheduler.state import Instance, Layer
from foxflow.engine.template_context import template_context
from foxflow.executors.context import RunContext
from foxflow.executors.registry import KINDS
from foxflow.model.errors import FoxflowError
from foxflow.model.language import KeyPath, Language, Snippet, has_template
from foxflow.model.marker import MARKER
from foxflow.model.values import Json, as_text
from foxflow.transforms.evaluator import render_settings

_hashing = ThreadPoolExecutor(2, "hashing")
"""Large trees would otherwise take all the threads that agents' files need."""


async def key_of(instance: Instance, run_context: RunContext) -> str:
    """Return an instance's cache key. Its rounds are part of it, or a loop would meet its own first result."""
    step, plan = instance.step, instance.scope.run.plan
    assert step.policy.cache
    names = template_context(_reads(plan, step), instance.scope, instance, instance.data, run_context.env)
    if step.subflow is None:
        settings: Any = await render_settings(run_context.evaluator, *KINDS[step.kind].read(step.settings), names)
        others = {name: value for name, value in compared_keys(step.policy).items() if value and name != "schema"}
        rendered = [type(settings).__name__, asdict(settings) | others, step.policy.schema]
    else:
        rendered = [deep_fingerprint(plan, step), names]
    patterns = step.policy.cache.files
    if has_template(patterns):
        [patterns] = await run_context.evaluator.render([Snippet(("cache", "files"), Language.TEXT, patterns)], names)
    root = instance.active_worktree.path if instance.active_worktree else run_context.root
    loop = asyncio.get_running_loop()
    files = await loop.run_in_executor(_hashing, _file_digests, list(map(as_text, patterns)), root) if patterns else {}
    parts: list[Json] = [rendered, instance.data, files, list(_rounds(instance))]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _reads(plan: Plan, step: Step) -> Iterator[KeyPath]:
    """Yield the names that a node reads and, for a `flow` node, all that is read inside. A file sees only `env`."""
    yield from (path for key, paths in step.reads.items() if key in (*step.settings, "cache") for path in paths)
    graphs = [plan.subflows[step.subflow]] if step.subflow is not None else []
    for graph in graphs:
        reads = (*graph.reads.values(), *(paths for each in graph.steps for paths in each.reads.values()))
        yield from (path for paths in reads for path in paths if graph.inline or path[0] == "env")
        graphs += {plan.subflows[each.subflow] for each in graph.steps if each.subflow is not None}.difference(graphs)


def _rounds(instance: Instance | None) -> Iterator[int]:
    while instance:
        if instance.parent and instance.parent.layer is Layer.ROUNDS:
            yield instance.number
        instance = instance.above


def _file_digests(patterns: list[str], root: str) -> dict[str, str]:
    """Return the digest of each file that matches. A name that exists is no pattern, and a folder is all in it."""
    digests = {}
    for pattern in patterns:
        if "\0" in pattern:
            raise FoxflowError("EARG", "cache.files: a path cannot hold a NUL character")
        if os.path.exists(path := os.path.join(root, pattern)):
            pattern = os.path.join(glob.escape(pattern), "**") if os.path.isdir(path) else glob.escape(pattern)
        for name in glob.iglob(pattern, root_dir=root, recursive=True, include_hidden=True):
            if os.path.isfile(path := os.path.join(root, name)) and {".git", MARKER}.isdisjoint(name.split(os.sep)):
                with open(path, "rb") as file:
                    digests[name] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests
