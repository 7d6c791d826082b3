"""Plans that are kept between runs. Checking a flow of small steps takes as long as running it."""

from foxflow.engine.plan import Plan
from foxflow.engine.planning.planner import make_plan
from foxflow.engine.store.flows import FlowStore
from foxflow.executors.kind import PlanContext
from foxflow.model.flow import Flow
from foxflow.transforms.evaluator import Evaluator

_MOST_PLANS = 8


class PlanCache:
    """Plans stored flows, and keeps the latest plans that depend on no file, program or variable."""

    def __init__(self, flows: FlowStore) -> None:
        self._flows = flows
        self._plans: dict[Flow, Plan] = {}
        """Least recently used first. A flow that has been edited has another `updated_at`, and so is another key."""

    async def plan(self, flow: Flow, context: PlanContext, evaluator: Evaluator) -> Plan:
        plan = self._plans.pop(flow, None)
        if plan is None or plan.config != context.config:
            plan = await make_plan(flow, await self._flows.definition(flow), context, evaluator)
        if plan.is_self_contained:
            self._plans = dict([*self._plans.items(), (flow, plan)][-_MOST_PLANS:])
        return plan
