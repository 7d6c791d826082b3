"""What a run has spent and saved, as `flow cost` gives it. Items and rounds count towards their node."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict

from foxflow.engine.scheduler.state import Layer, Run
from foxflow.model.usage import Usage
from foxflow.model.values import Object

_UNREPORTED = Usage(unpriced=1)


def cost(run: Run) -> Object:
    total = Usage()
    spent, saved = defaultdict[str, Usage](Usage), defaultdict[str, Usage](Usage)
    models = defaultdict[tuple[str | None, str | None], Usage](Usage)
    reused = Counter[str]()
    for path, agent, model, usage in _charges(run):
        total = total.plus(usage)
        spent[path] = spent[path].plus(usage)
        models[agent, model] = models[agent, model].plus(usage)
    for instance in run.instances.values():
        if instance.saved:
            saved[instance.path] = saved[instance.path].plus(instance.saved)
            reused[instance.path] += 1
    return {
        "run_id": run.id,
        "name": run.plan.flow_name,
        "run_state": run.state,
        "total": total.shown(),
        "saved": run.saved.shown(),
        "budget": run.budget and asdict(run.budget),
        "nodes": [
            {"node": path, "usage": spent[path].shown(), "reused": reused[path], "saved": saved[path].shown()}
            for path in sorted(spent | saved, key=lambda path: _dearest_first(spent[path]))
        ],
        "models": [
            {"agent": agent, "model": model, "usage": usage.shown()}
            for (agent, model), usage in sorted(models.items(), key=lambda line: _dearest_first(line[1]))
        ],
    }


def _charges(run: Run) -> Iterator[tuple[str, str | None, str | None, Usage]]:
    """An agent that has run and reported nothing was not therefore free."""
    for line, usage in run.spending.items():
        yield *line, usage
    for instance in run.instances.values():
        if instance.step.kind == "agent" and instance.layer is Layer.WORK and instance.tries and not instance.usage:
            yield instance.path, None, None, _UNREPORTED


def _dearest_first(usage: Usage) -> tuple[float, int]:
    return -usage.usd, -usage.tokens
