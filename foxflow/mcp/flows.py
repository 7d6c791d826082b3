"""The tools on flows. Their docstrings are written for a model."""

import os
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from foxflow.client.blocking import RpcClient
from foxflow.model.language import Settings
from foxflow.model.values import Object
from foxflow.protocol import methods

_FILE = Field(description="The path of a flow file, absolute or from the workspace's root.")
_FLOW = Field(description="A stored flow's name, as list_flows gives it.")


@dataclass(frozen=True)
class NoArguments(Settings):
    pass


@dataclass(frozen=True)
class FlowArguments(Settings):
    flow: Annotated[str, _FLOW]


@dataclass(frozen=True)
class FileArguments(Settings):
    file: Annotated[str, _FILE]


@dataclass(frozen=True)
class StartArguments(Settings):
    file: Annotated[str | None, _FILE] = None
    flow: Annotated[str | None, _FLOW] = None
    inputs: Annotated[Object, Field(description="Values for the flow's `inputs`.")] = field(default_factory=dict)
    agent: Annotated[str | None, Field(description="The agent CLI for nodes that name none.")] = None
    model: Annotated[str | None, Field(description="That agent's model, for nodes that name none.")] = None
    concurrent: Annotated[bool, Field(description="Start a new run even if the flow has one open.")] = False

    def __post_init__(self) -> None:
        if (self.file is None) == (self.flow is None):
            raise ValueError("give either `file` or `flow`")


def list_flows(client: RpcClient, arguments: NoArguments) -> Object:
    """List the stored flows, with each one's state. A flow file is not among them until it has been started."""
    flows = client.call(methods.FLOW_LIST)["flows"] if client.workspace.exists else []
    listed = [{"name": flow["name"], "state": flow["state"], "description": flow["description"]} for flow in flows]
    return {"workspace": client.workspace.root, "flows": listed}


def show_flow(client: RpcClient, arguments: FlowArguments) -> Object:
    """Show a stored flow as YAML. Read it to learn which inputs start_flow needs, and what the flow will do."""
    return {"yaml": client.call(methods.FLOW_EXPORT, flow=arguments.flow)["text"]}


def validate_flow(client: RpcClient, arguments: FileArguments) -> Object:
    """Check a flow file, without running or storing it. Do this after each edit.

    On failure, error.details.problems has every problem, with its file and line.
    """
    if client.workspace.exists:
        return dict(client.call(methods.VALIDATE, files=[arguments.file], cwd=os.getcwd(), env=dict(os.environ)))
    from foxflow.daemon.foreground import validate_in_process  # a daemon would make a workspace of this directory

    return dict(validate_in_process(client.workspace, [arguments.file]))


def start_flow(client: RpcClient, arguments: StartArguments) -> Object:
    """Start a run of a flow `file`, which is also stored under its name, or of a stored `flow`. Give one of the two.

    It returns the run_id at once: follow it with wait_for_run. The run goes on after you disconnect, executes commands
    and agents as the user, and may cost money. A stored `flow` that has a paused run is resumed instead.
    """
    inputs, agent, concurrent, env = arguments.inputs, arguments.agent, arguments.concurrent, dict(os.environ)
    if arguments.flow is not None:
        started = client.call(
            methods.FLOW_START,
            flow=arguments.flow,
            input=inputs,
            agent=agent,
            model=arguments.model,
            concurrent=concurrent,
            env=env,
        )
    else:
        if arguments.file is not None and not client.workspace.exists:
            validate_flow(client, FileArguments(arguments.file))
            client.workspace.create()
        started = client.call(
            methods.RUN,
            file=arguments.file,
            cwd=os.getcwd(),
            detach=True,
            input=inputs,
            agent=agent,
            model=arguments.model,
            concurrent=concurrent,
            env=env,
        )
    return {key: value for key, value in started.items() if key in ("run_id", "notice")}
