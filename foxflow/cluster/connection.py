"""Reaching Temporal, by the settings that its own CLI reads."""

import asyncio
from collections.abc import Mapping

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError

from foxflow.model.errors import FoxflowError

VARIABLES = "TEMPORAL_"
_DEFAULT_ADDRESS = "localhost:7233"
_CONNECT_TIMEOUT = 15
_RUNTIME = Runtime(telemetry=TelemetryConfig(logging=None))
"""Its own log would go to stdout, around foxflow's messages about the same faults."""


async def connect(env: Mapping[str, str], *, lazily: bool = False) -> Client:
    """Return a client. Unless `lazily`, the server has answered and knows the namespace."""
    own = {name: value for name, value in env.items() if name.startswith(VARIABLES)}
    try:
        settings = ClientConfig.load_client_connect_config(own.get("TEMPORAL_PROFILE"), override_env_vars=own)
    except (RuntimeError, ValueError, OSError) as error:
        raise FoxflowError("EARG", f"Temporal's settings cannot be read: {error}") from None
    address = settings.setdefault("target_host", _DEFAULT_ADDRESS)
    try:
        async with asyncio.timeout(_CONNECT_TIMEOUT):
            client = await Client.connect(**settings, lazy=lazily, runtime=_RUNTIME)
            if not lazily:
                await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
    except (RPCError, RuntimeError, ValueError, TimeoutError) as error:
        remedy = "TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE say where it is"
        raise FoxflowError("EIO", f"cannot use Temporal at {address}: {cause_of(error)}; {remedy}") from None
    return client


def cause_of(error: Exception) -> str:
    """Return an error's innermost message. A failure to connect is worded as Rust's nested errors."""
    _, nested, rest = str(error).rpartition('message: "')
    return rest.partition('"')[0] if nested else str(error).rstrip(".") or "it does not answer"
