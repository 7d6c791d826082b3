"""Which agents are installed, and whether they answer."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from foxflow.daemon.doctor.finding import Finding
from foxflow.executors.agents.registry import Cli, find_cli, first_ready, names
from foxflow.executors.agents.settings import EXTERNAL
from foxflow.model.config import FILE_NAME, Config
from foxflow.model.errors import FoxflowError, as_failure, suggest
from foxflow.model.plugins import plugin_names
from foxflow.model.values import Object
from foxflow.terminal.text import plain_text

_PATIENCE = 10
_MOST_AT_ONCE = 16
_LONGEST_VERSION = 80


def survey(config: Config, env: Mapping[str, str], root: str) -> tuple[list[Object], list[Finding]]:
    clis, findings = [], []
    for name in _known(config):
        try:
            clis.append(find_cli(name, config))
        except FoxflowError as error:
            findings.append(Finding("fault", "config", error.message, f"Correct {FILE_NAME}, or the plug-in."))
    with ThreadPoolExecutor(_MOST_AT_ONCE) as threads:
        agents = list(threads.map(lambda cli: _describe(cli, env, root), clis))
    default = config.agent or first_ready((cli for cli in clis if cli.name in names(config)), env, root)
    agents = [agent | {"default": agent["name"] == default} for agent in agents]
    return agents, [*findings, *_findings(agents, default, config)]


def _known(config: Config) -> list[str]:
    return list(dict.fromkeys([*names(config), *plugin_names("agent")]))


def _findings(agents: list[Object], default: str | None, config: Config) -> Iterator[Finding]:
    if default is None:
        remedy = f"Install one, set `model` under [agents.fox] in {FILE_NAME}, or give agent nodes a `cli_cmd`."
        yield Finding("warning", "agents", "no agent is ready", remedy)
    elif default not in (known := [*_known(config), EXTERNAL]):
        message = f"the default agent {default!r} is unknown{suggest(default, known)}"
        yield Finding("fault", "config", message, f"Correct `agent` in {FILE_NAME}.")
    for agent in agents:
        if agent["default"] and not agent["path"]:
            remedy = f"Install it ({agent['install']}), or change `agent` in {FILE_NAME}."
            yield Finding("fault", "agents", f"the default agent {default!r} is not installed", remedy)
        if agent["trouble"]:
            message = f"{agent['name']} gave no version: {agent['trouble']}"
            yield Finding("warning", "agents", message, f"Run {agent['path']} yourself, to see whether it works.")


def _describe(cli: Cli, env: Mapping[str, str], root: str) -> Object:
    version = trouble = None
    if path := cli.locate(env, root):
        # The arguments of an unknown CLI's command might set it to work.
        arguments = cli.command[1:] if cli.adapter else []
        try:
            version = _version([path, *arguments, "--version"], env, root)
        except (FoxflowError, OSError) as error:
            trouble = as_failure(error)["message"]
    packaged = cli.adapter.package if cli.adapter and not cli.entry.command else None
    install = f"npm install -g {packaged}" if packaged else cli.lack() or f"put {cli.command[0]} on PATH"
    return {"name": cli.name, "path": path, "version": version, "trouble": trouble, "install": install}


def _version(argv: list[str], env: Mapping[str, str], cwd: str) -> str:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True
    ) as process:
        try:
            status = process.wait(_PATIENCE)
        except subprocess.TimeoutExpired:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise FoxflowError("ETIMEOUT", f"`--version` took over {_PATIENCE}s") from None
        assert process.stdout
        assert process.stderr
        said = _first_line(process.stdout.fileno()) or _first_line(process.stderr.fileno())
    if status or not said:
        raise FoxflowError("EEXEC", f"`--version` exited with status {status}, saying {said or 'nothing'}")
    return said


def _first_line(pipe: int) -> str:
    """Without waiting for the pipe's end, which a background child may hold."""
    os.set_blocking(pipe, False)
    try:
        said = os.read(pipe, 4096).decode("utf-8", "replace")
    except BlockingIOError:
        return ""
    return plain_text(said).strip().partition("\n")[0][:_LONGEST_VERSION]
