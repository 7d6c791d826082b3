"""What the engine needs of the cluster, which is built on top of it: checking, sending and canceling remote work."""

from typing import Protocol

from foxflow.engine.plan import Plan
from foxflow.engine.runtime.attempt_log import JournalAttemptLog
from foxflow.engine.scheduler.state import Attempt
from foxflow.executors.context import AttemptContext, RunContext
from foxflow.executors.kind import PlanContext
from foxflow.model.values import Json


class Dispatcher(Protocol):
    """Carries out one run's remote attempts."""

    async def execute(self, log: JournalAttemptLog, context: AttemptContext) -> Json:
        """Send an attempt to a worker once, and follow it to its end. After a crash this finds it where it is."""

    def cancel(self, attempt: Attempt) -> None:
        """Have an attempt's processes ended, if it is remote. Its `execute` then ends too."""

    async def terminate(self, attempt: Attempt) -> None:
        """End a remote attempt that nothing follows any longer."""


class Cluster(Protocol):
    """The machines that nodes with `runs_on` run on."""

    async def check(self, plan: Plan, context: PlanContext, flow_file: str | None) -> None:
        """Raise unless workers could run this plan's remote nodes."""

    def dispatcher(self, run_context: RunContext) -> Dispatcher: ...
