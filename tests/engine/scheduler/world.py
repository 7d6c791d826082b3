"""The plan for a graph of `model.py`, and the agents, people, hooks and cache that make it come out as it says."""

from foxflow.engine.plan import Graph, Plan, Step
from foxflow.engine.push import push_event
from foxflow.engine.scheduler import edges, questions
from foxflow.engine.scheduler.commands import Execute, Finish, LookUpResult, Prepare, Publish, RunHook
from foxflow.engine.scheduler.scopes import default_output
from foxflow.model.budget import Budget
from foxflow.model.config import Config
from foxflow.model.errors import failure
from foxflow.model.events import AttemptSpent, NodeAnswered
from foxflow.model.flow import Edge, Hooks
from foxflow.model.outcome import DEAD, Err, Found, NotFound, Ok, Verdict
from foxflow.model.policy import CacheSettings, Policy, RetrySettings
from foxflow.model.traits import Traits
from foxflow.model.usage import Usage
from foxflow.model.waits import WaitForAnswer, WaitForPush
from tests.engine.scheduler.driver import Driver, World

INPUTS = {"given": 1}
UNREADABLE = failure("EPARSE", "unreadable")
ALL_HOOKS = Hooks(before_run="a", after_run="b", after_node="c", on_error="d", on_gate="e")
QUESTION = {"prompt": "Go on?", "schema": None, "preview": None}


def drive(nodes, links, *, slots=8, fail_fast=False, budget=None, hooks=None, refused=False):
    joins = [Edge(e.source + e.target, e.source, e.target, e.trigger, e.condition, e.transform) for e in links]
    graph = Graph([_step(node) for node in nodes], joins, fail_fast=fail_fast)
    plan = Plan("flow", "flow", graph, Config(), slots, budget=budget, hooks=hooks)
    return Driver(plan, FlatWorld(nodes, refused=refused), INPUTS)


def _step(node):
    policy = Policy(
        join=node.join,
        allow_failure=node.allow_failure,
        when=node.when,
        input="input" if node.input else None,
        retry=RetrySettings(node.max_attempts) if node.max_attempts > 1 else None,
        budget=None if node.budget is None else Budget(tokens=node.budget),
        cache=CacheSettings() if node.cache else None,
    )
    if node.style in ("exits", "pushes"):
        traits = Traits(node.lane, 5 if node.hangs else None, pushes="attempt" if node.style == "pushes" else "none")
    else:
        traits = Traits.of_waiting(WaitForPush if node.style == "external" else WaitForAnswer, None)
    return Step(node.label, node.label, "any", {}, policy, traits)


class FlatWorld(World):
    def __init__(self, nodes, *, refused):
        self.nodes = {node.label: node for node in nodes}
        self.refused = refused

    def outcome(self, command):
        match command:
            case Prepare(subject=instance):
                when = self.nodes[instance.address].when
                verdict = DEAD if when == "false" else Verdict(True, ["input", instance.data])
                return Err(UNREADABLE) if when == "fail" else Ok(verdict)
            case LookUpResult(subject=instance):
                return Ok(_looked_up(self.nodes[instance.address]))
            case Execute(subject=attempt):
                return _executed(self.nodes[attempt.instance.address], attempt)
            case RunHook(subject=hook_run):
                fails = self.refused if hook_run.hook == "before_run" else hook_run.cause.seq % 2
                return Err(failure("EPOLICY", "refused")) if fails else Ok(None)
            case Publish(subject=source):
                return Ok([_verdict_on(edge, edges.offered(source)) for edge in edges.in_transit(source)])
            case Finish(subject=run):
                return Ok(None if command.failed else default_output(run.root))

    def events(self, run):
        found = (self._next_event(node, run.instances[label]) for label, node in self.nodes.items())
        return [event for event in found if event]

    def _next_event(self, node, instance):
        attempt, run = instance.work.attempt, instance.scope.run
        if attempt and _has_yet_to_spend(node, attempt) and (node.style != "pushes" or not _will_push(node, attempt)):
            return AttemptSpent(attempt.place, attempt.id, 0, "agent", None, Usage(node.cost))
        if instance.ended or instance.stop_reason or (attempt and attempt.stop_reason):
            return None
        if node.style == "external":
            return push_event(run, node.label, None, [node.label, "from outside"])[1]
        if attempt and node.style == "pushes" and _will_push(node, attempt):
            return push_event(run, node.label, attempt.id, [node.label, instance.data])[1]
        if attempt and attempt.question:
            questions.answerable(instance, None)
            approved = node.style == "approved"
            return NodeAnswered(instance.place, instance.data if approved else None, approved, None)
        return None


def _has_yet_to_spend(node, attempt):
    return node.cost and not attempt.spent


def _will_push(node, attempt):
    """An agent reports its cost only after its push, as it exits."""
    is_over = attempt.instance.work.push or attempt.stop_reason
    return not (node.hangs or is_over or attempt.number <= node.failures)


def _executed(node, attempt):
    if node.style not in ("exits", "pushes"):
        return Ok(WaitForPush(None) if node.style == "external" else WaitForAnswer(QUESTION))
    if node.hangs or _has_yet_to_spend(node, attempt):
        return None
    if attempt.number <= node.failures:
        return Err(failure("EEXEC", "exit 1"))
    if node.style == "pushes":
        return Err(failure("EEXEC", "crashed after its push")) if attempt.instance.work.push else None
    return Ok([node.label, attempt.instance.data])


def _looked_up(node):
    if node.cache == "miss":
        return NotFound("it is new", "key")
    if node.cache == "error":
        return Found({"by": "mock"}, error=failure("EAGENT", "mocked"))
    return Found({"by": "cache", "run_id": "earlier", "node": node.label}, [node.label, "cached"], saved=Usage(1))


def _verdict_on(edge, value):
    if edge.condition == "false":
        return DEAD
    if "fail" in (edge.condition, edge.transform):
        return Verdict(error=UNREADABLE)
    return Verdict(True, ["wrap", value] if edge.transform else value)
