"""Agents that `fake_cli.py` plays, and a git repository for them to work in."""

import json
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

FAKE_CLI = Path(__file__).with_name("fake_cli.py")


def install_fakes(fox, settings=""):
    """Add the CLIs `fake`, which is the default, and `spare`. `settings` is more of `foxflow.toml`."""
    tables = (
        f"[agents.{name}]\nlike = 'claude'\ncommand = {json.dumps(shlex.join([sys.executable, str(FAKE_CLI), name]))}\n"
        for name in ("fake", "spare")
    )
    fox.write("foxflow.toml", f"agent = 'fake'\n{''.join(tables)}{textwrap.dedent(settings)}")


def fake(source, **keys):
    """An `agent` node that runs this Python source, with the names of `fake_cli.py`."""
    play = f"{{% raw %}}{textwrap.dedent(source)}{{% endraw %}}"
    return {"kind": "agent", "prompt": "Do the work.", "env": {"PLAY": play}, **keys}


def turns(fox):
    """The turns that the fakes have had, by address."""
    return {
        path.name.replace(":", "/"): [json.loads(line) for line in path.read_text().splitlines()]
        for path in fox.home.glob("turns/*")
    }


def progress(fox, kind, node):
    """The texts of one type of a node's progress entries."""
    entries = (entry["envelope"]["data"] for entry in fox.logs(event="node.progress") if entry["node"] == node)
    return [entry["text"] for entry in entries if entry["type"] == kind]


def repository(fox):
    """Make the workspace a repository with the file `state` in its one commit, and give a way to run git there."""

    def git(*args):
        return subprocess.check_output(["git", *args], cwd=fox.root, env=fox.env, text=True).strip()

    fox.env["GIT_CONFIG_NOSYSTEM"] = "1"
    (fox.home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
    fox.write("state", "old\n")
    git("init", "--quiet", "--initial-branch", "main")
    git("add", "state")
    git("commit", "--quiet", "-m", "Begin")
    return git
