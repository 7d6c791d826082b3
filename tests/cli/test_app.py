"""What holds for the command line as a whole."""

import json
import shlex

import click
import pytest
from click.testing import CliRunner

from foxflow.cli.app import foxflow


def paths(command, path=()):
    yield path
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from paths(command.get_command(context, name), (*path, name))


@pytest.mark.parametrize("path", list(paths(foxflow)), ids=" ".join)
def test_help_has_an_example_of_that_command(path):
    example = CliRunner().invoke(foxflow, [*path, "--help"]).output.partition("Example:")[2]
    assert shlex.join(["foxflow", *path]) in example


def test_reading_creates_nothing(fox):
    assert fox.ok("flow", "list") == {"flows": []}
    assert fox.ok("flow", "runs") == {"runs": []}
    assert fox.ok("daemon", "status")["running"] is False
    fox.ok("skill", "list")
    for command in ("show", "status", "wait", "result", "logs", "runs"):
        fox.fails("ENOTFOUND", "flow", command, "f")
    assert [*fox.root.iterdir(), *fox.home.iterdir(), *fox.processes()] == []


def test_the_workspace_is_found_upward_or_by_name(fox):
    fox.build({})
    fox.ok("flow", "show", "f", cwd=fox.write("deep/er/file", "").parent)
    fox.ok("flow", "show", "f", cwd=fox.home, env={"FOXFLOW_WORKSPACE": str(fox.root)})
    fox.ok("flow", "show", "f", "--workspace", fox.root, cwd=fox.home, env={"FOXFLOW_WORKSPACE": str(fox.home)})


def test_status_imports_nothing_heavy(fox):
    fox.build({})
    done = fox.cli("flow", "status", "f", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "foxflow.client.blocking" in imported
    assert not imported & {"pydantic", "jinja2", "asyncio", "rich", "foxflow.engine"}


@pytest.mark.parametrize("group", ["daemon", "skill"])
def test_the_other_groups_answer_in_envelopes(fox, group):
    commands = {"daemon": ["start", "start", "status", "restart", "stop", "stop"], "skill": ["list", "run fs/ls"]}
    for name, *args in map(str.split, commands[group]):
        envelope = json.loads(fox.cli(group, name, *args).stdout)
        assert (envelope["status"], envelope["command"]) == ("ok", f"{group}/{name}"), envelope["error"]
        if group == "daemon":
            assert envelope["data"].keys() >= {"running", "pid", "keeper_pid", "socket", "version"}
            assert envelope["data"]["running"] is (name != "stop")
