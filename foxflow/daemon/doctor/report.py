"""Every check, in one report."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from foxflow import __version__
from foxflow.daemon.doctor import state
from foxflow.daemon.doctor.agents import survey
from foxflow.daemon.doctor.finding import Finding
from foxflow.executors.skills.catalog import home_of, list_skills
from foxflow.git.command import commit_of, git
from foxflow.model.config import FILE_NAME, Config, read_config
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.values import Object
from foxflow.model.workspace import Workspace


def examine(workspace: Workspace, env: Mapping[str, str]) -> Object:
    config, findings = _config(workspace)
    agents, of_agents = survey(config, env, workspace.root)
    findings += [*of_agents, *state.findings(workspace), *_skills(workspace, env), *_git(workspace, env)]
    return {
        "version": __version__,
        "workspace": workspace.root,
        "agents": agents,
        "findings": [finding._asdict() for finding in findings],
    }


def _config(workspace: Workspace) -> tuple[Config, list[Finding]]:
    try:
        return read_config(Path(workspace.root)), []
    except (FoxflowError, OSError) as error:
        remedy = f"Correct {FILE_NAME}: no run starts until then."
        return Config(), [Finding("fault", "config", as_failure(error)["message"], remedy)]


def _skills(workspace: Workspace, env: Mapping[str, str]) -> Iterator[Finding]:
    for broken in list_skills(Path(workspace.root), home_of(env))[1]:
        yield Finding("warning", "skills", broken["message"], "Correct or remove the skill: no flow can use it.")


def _git(workspace: Workspace, env: Mapping[str, str]) -> Iterator[Finding]:
    try:
        git(workspace.root, "rev-parse", "--git-dir", env=env)
    except FoxflowError as error:
        step = "Install git" if error.code == "ENOTFOUND" else "Run `git init` and make a commit"
        yield Finding("warning", "git", error.message, f"{step}, if a flow is to use `worktree`.")
        return
    try:
        commit_of(workspace.root, "HEAD", env)
    except FoxflowError:
        yield Finding("warning", "git", "the repository has no commit", "Make one, if a flow is to use `worktree`.")
