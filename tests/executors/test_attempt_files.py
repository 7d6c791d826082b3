"""An attempt's files are read, written and removed without holding up the event loop."""

import asyncio
import os
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from foxflow.executors import attempt_files
from foxflow.executors.attempt_files import remove_recordings_in_background, remove_scratch
from foxflow.executors.command import CommandResult
from foxflow.executors.process import Process
from foxflow.model.config import Config
from foxflow.model.state_directory import State
from foxflow.model.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace.of(State(str(tmp_path), "/project"))


@pytest.mark.parametrize(
    ("folder", "remove"),
    [
        ("attempts", remove_scratch),
        ("runs", lambda workspace, name: remove_recordings_in_background(workspace, [name])),
    ],
)
def test_a_tree_is_removed_in_the_background_and_its_path_is_free_at_once(workspace, folder, remove):
    parent, go_on = Path(workspace.path(folder)), threading.Event()
    (parent / "a/old").mkdir(parents=True)
    attempt_files._remover.submit(go_on.wait)
    try:
        remove(workspace, "a")
        assert len(list(parent.glob("*/old"))) == 1
        (parent / "a").mkdir()
    finally:
        go_on.set()
    attempt_files._remover.submit(int).result()
    assert list(parent.rglob("*")) == [parent / "a"]


def test_no_thread_is_used_when_there_is_nothing_to_remove(workspace, monkeypatch):
    monkeypatch.setattr(attempt_files, "_remover", None)
    remove_scratch(workspace, "run-1")


@pytest.mark.parametrize(("size", "on_the_loop"), [(0, True), (100, True), (2**20, False)])
def test_only_small_output_is_read_on_the_loop(workspace, size, on_the_loop):
    context = SimpleNamespace(run=SimpleNamespace(workspace=workspace, config=Config()), attempt_id="run-1")
    process = Process(context, 0, "yes", None)
    os.makedirs(workspace.path("attempts"))
    spool = process.spool("stdout")
    spool.write(b"\xef\xbb\xbf" + b"y" * size)
    spool.close()
    process.sizes["stdout"] = spool.size

    text, thread = asyncio.run(CommandResult(process, None).read("stdout", lambda text: (text, threading.get_ident())))
    assert (text, thread == threading.get_ident()) == ("y" * size, on_the_loop)
