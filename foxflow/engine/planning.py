"""From a flow's definition to a plan, finding every problem on the way."""

from foxflow.engine.plan import Graph, Plan
from foxflow.engine.references import Viewpoint, resolve
from foxflow.engine.validation import Checked, check_edge, check_node, inspect
from foxflow.executors.kind import Site
from foxflow.model import graph
from foxflow.model.errors import FoxflowError
from foxflow.model.flow import Definition, Flow, FlowSettings
from foxflow.model.settings import load, refusal, snippets
from foxflow.transforms.evaluator import Evaluator


async def make_plan(flow: Flow, definition: Definition, site: Site, evaluator: Evaluator) -> Plan:
    if not definition.nodes:
        raise FoxflowError("ESTATE", f"the flow {flow.name!r} has no nodes; add one with `foxflow flow add-node`")
    settings = load(FlowSettings, definition.settings)
    nodes = {node.label: check_node(node, site) for node in definition.nodes}
    edges = [(edge, check_edge(edge)) for edge in definition.edges if not edge.plain]
    whole = Checked(snippets=list(snippets(FlowSettings, definition.settings)))
    await inspect(evaluator, [*nodes.values(), *(checked for _, checked in edges), whole])

    upstream = graph.predecessors(definition.edges)
    resolve(whole, Viewpoint(nodes, upstream, None))
    problems, reads = whole.problems, whole.reads
    for label, checked in nodes.items():
        resolve(checked, Viewpoint(nodes, upstream, label))
        problems += (problem.under("nodes", label) for problem in checked.problems)
    for edge, checked in edges:
        resolve(checked, Viewpoint(nodes, upstream, edge.source, after=True))
        problems += (problem.under("nodes", edge.target, "needs") for problem in checked.problems)
        reads[edge.id] = [name for names in checked.reads.values() for name in names]
    if problems:
        raise refusal(problems, f"the flow {flow.name!r} cannot start")

    steps = [checked.step for checked in nodes.values() if checked.step]
    root = Graph(steps, definition.edges, settings.output, settings.fail_fast, reads)
    return Plan(flow.id, flow.name, root, site.config, settings.max_parallel, settings.timeout)
