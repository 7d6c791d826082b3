"""Every RPC method."""

from foxflow.daemon.method import Method
from foxflow.daemon.methods import answer, daemon, editing, files, flows, logs, output, results, skills, start, stop

METHODS: dict[str, Method] = {
    "daemon.status": Method(daemon.status),
    "daemon.stop": Method(daemon.status, then=daemon.then_stop),
    "run": Method(files.run, receipt=True, exclusive=True, then=files.then_wait),
    "validate": Method(files.validate),
    "flow.apply": Method(files.apply, receipt=True, exclusive=True),
    "flow.export": Method(files.export, exclusive=True),
    "flow.create": Method(flows.create, receipt=True, exclusive=True),
    "flow.list": Method(flows.list_flows),
    "flow.show": Method(flows.show, exclusive=True),
    "flow.delete": Method(flows.delete, receipt=True, exclusive=True),
    "flow.add_node": Method(editing.add_node, receipt=True, exclusive=True),
    "flow.add_edge": Method(editing.add_edge, receipt=True, exclusive=True),
    "flow.remove_node": Method(editing.remove_node, receipt=True, exclusive=True),
    "flow.remove_edge": Method(editing.remove_edge, receipt=True, exclusive=True),
    "flow.start": Method(start.start, receipt=True, exclusive=True, then=start.then_wait),
    "flow.pause": Method(stop.pause, receipt=True),
    "flow.stop": Method(stop.stop, receipt=True, then=stop.then_wait),
    "flow.status": Method(results.status),
    "flow.wait": Method(results.wait),
    "flow.result": Method(results.result),
    "flow.runs": Method(results.runs),
    "flow.logs": Method(logs.logs),
    "flow.output": Method(output.output),
    "flow.answer": Method(answer.answer, receipt=True),
    "skill.list": Method(skills.list_skills),
    "skill.run": Method(skills.run, receipt=True, exclusive=True, then=skills.then_wait),
}
