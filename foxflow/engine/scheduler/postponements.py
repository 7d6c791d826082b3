"""An instance's side of usage limits: putting its work off, and going on with it later.

An attempt that meets a limit ends, and counts for nothing. Its instance queues again, with its checkpoint. What the
attempt has learnt of the agent goes into the run's `agent_reports`, from which `usage_limits.py` knows who may start.
"""

from collections.abc import Sequence

from foxflow.engine.scheduler import interruptions
from foxflow.engine.scheduler.commands import Next, Timer, Want, no_events
from foxflow.engine.scheduler.state import AgentReport, Attempt, Hold, Instance, Layer, Run
from foxflow.model.attempt import Progress
from foxflow.model.errors import Failure
from foxflow.model.events import AttemptRefused, NodeHeld, NodeRetrying, NodeStarted
from foxflow.model.language import has_template
from foxflow.model.usage_limit import AgentOrders, refusal_in

MOST_OVERLOADS = 6
"""How many times an instance waits for a provider that is overloaded. The next time, its attempt fails."""


def agents_of(instance: Instance) -> tuple[str, ...] | None:
    """Return the agents that an instance's next attempt may start, in order. None if only the attempt can tell."""
    step, work = instance.step, instance.work
    if instance.layer is not Layer.WORK or not (step.traits.converses or work.obstacle):
        return ()
    if work.checkpoint and work.checkpoint.awaits_verify:
        return None
    if work.awaited:
        return work.awaited
    if (named := step.settings.get("agent")) is None or has_template(named):
        return None
    return tuple(named) if isinstance(named, list) else (named,)


def is_postponed(attempt: Attempt, error: Failure) -> bool:
    """Say whether a failed attempt has only met a limit, which its instance is to wait out."""
    instance, refusal = attempt.instance, refusal_in(error)
    if refusal is None or attempt.stop_reason or not instance.scope.run.plan.config.limits.usage_wait:
        return False
    return refusal.reason != "overloaded" or instance.work.overloads < MOST_OVERLOADS


def with_wake_up(answer: Next, run: Run, now: float) -> Next:
    """Add to the answer of a run's rule the timer for the first of its holds to end."""
    ends = [hold.until for hold in run.holds.values() if hold.until > now]
    if ends and run.state == "running" and isinstance(answer, Want):
        return Want(*answer.commands, Timer(run, no_events, at=min(ends)))
    return answer


def hold_on(instance: Instance) -> Hold | None:
    """Return why an instance does not start, if a usage limit is the cause."""
    run = instance.scope.run
    return run.holds[run.held[instance]] if instance in run.held else None


# The fold


def take_hold(instance: Instance, event: NodeHeld) -> None:
    """Hold an instance. The reason and the time are also those of all the others that wait for the same agents."""
    run, agents = instance.scope.run, tuple(event.agents)
    run.held[instance], run.holds[agents] = agents, Hold(event.reason, event.until)
    run.touch(run)


def release(instance: Instance) -> None:
    run = instance.scope.run
    if run.held.pop(instance, None) and not run.held:
        run.holds.clear()
        run.touch(run)


def begin(attempt: Attempt, event: NodeStarted) -> None:
    """Give a new attempt its orders, and the checkpoint of the agent that it will start with."""
    instance, work, run = attempt.instance, attempt.instance.work, attempt.instance.scope.run
    attempt.orders, attempt.trials = AgentOrders(event.skips or (), work.awaited), event.trials or ()
    for agent in attempt.trials:
        run.agent_reports.append(AgentReport(attempt.started_at, "trying", agent, attempt.id, attempt.started_at))
    if (agents := run.held.get(instance)) and not attempt.trials:
        for other in [each for each, awaited in run.held.items() if awaited == agents]:
            release(other)
    release(instance)
    if work.conversations:
        first = next((agent for agent in work.awaited if agent not in attempt.orders.skipped), None)
        work.checkpoint = work.conversations.pop(first, None) if first else work.checkpoint


def take_refusal(attempt: Attempt, event: AttemptRefused, at: float) -> None:
    refusal = refusal_in(event.error)
    assert refusal
    attempt.refused_agents += (refusal.agent,)
    report = AgentReport(at, "refused", refusal.agent, attempt.id, attempt.started_at, refusal)
    attempt.instance.scope.run.agent_reports.append(report)


def follow_progress(attempt: Attempt, progress: Progress, at: float) -> None:
    """Note which agent an attempt is running, and that one which calls a tool has been served."""
    if progress["type"] == "agent":
        attempt.agent = progress.get("agent")
        _end_trials(attempt, [agent for agent in attempt.trials if agent != attempt.agent], at)
    elif progress["type"] == "tool_call":
        note_served(attempt, at)


def note_served(attempt: Attempt, at: float) -> None:
    """Report that the provider has served an attempt's agent, if that is what the attempt was to find out."""
    if (agent := attempt.agent) and agent in attempt.trials and agent not in attempt.refused_agents:
        attempt.trials = ()
        attempt.instance.scope.run.agent_reports.append(
            AgentReport(at, "served", agent, attempt.id, attempt.started_at)
        )


def end(attempt: Attempt, at: float) -> None:
    _end_trials(attempt, attempt.trials, at)


def take_retry(attempt: Attempt, event: NodeRetrying) -> None:
    """Keep which agents an instance now waits for, and how far it has come with each."""
    work = attempt.instance.work
    work.postponements += event.postponed
    earlier, work.conversations = work.conversations or {}, None
    if not event.continues:
        work.awaited, work.overloads = (), 0
    elif event.postponed and (refusal := refusal_in(event.error)):
        work.awaited = tuple(event.error["details"].get("agents", [refusal.agent]))
        work.overloads += refusal.reason == "overloaded"
        reached = filter(None, (work.checkpoint, *attempt.checkpoints, interruptions.checkpoint(attempt)))
        by_agent = {each.session.agent: each for each in reached if each.session}
        work.conversations = earlier | by_agent


def take_resume(run: Run, at: float) -> None:
    """Have the agents that a run waits for tried at once: a person who resumes it may have removed the cause."""
    if not run.env_lost:
        agents = dict.fromkeys(agent for agents in run.held.values() for agent in agents)
        run.agent_reports += (AgentReport(at, "resumed", agent) for agent in agents)


def _end_trials(attempt: Attempt, agents: Sequence[str], at: float) -> None:
    attempt.instance.scope.run.agent_reports += (AgentReport(at, "left", agent, attempt.id) for agent in agents)
    attempt.trials = tuple(agent for agent in attempt.trials if agent not in agents)
