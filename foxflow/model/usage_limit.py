"""A provider's refusal to serve an agent for now, as an agent's error tells of it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

from foxflow.model.errors import Failure

LimitReason: TypeAlias = Literal["usage_limit", "overloaded", "no_credit"]


class Refusal(NamedTuple):
    """Why an agent was not served, and until when, if its CLI said."""

    agent: str
    reason: LimitReason
    resets_at: float | None = None


class AgentOrders(NamedTuple):
    """What usage limits mean for one attempt. It is fixed as the attempt begins, so a crash does not change it."""

    skipped: Sequence[str] = ()
    """The agents that it must not start."""
    awaited: Sequence[str] = ()
    """Those that its node has waited for, if it has. Any other that the node names has failed."""


NO_ORDERS = AgentOrders()


def refusal_in(error: Failure) -> Refusal | None:
    """Return the refusal that an error reports, if it is one that time or money can end."""
    details = error["details"]
    agent, reason, resets_at = details.get("agent"), details.get("reason", ""), details.get("resets_at")
    if error["code"] != "EAGENT" or not isinstance(agent, str) or reason not in get_args(LimitReason):
        return None
    return Refusal(agent, reason, resets_at if isinstance(resets_at, int | float) else None)
