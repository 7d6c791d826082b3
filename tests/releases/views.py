"""What a user can see of a workspace, less what depends on when and where they look."""


def views(fox):
    flows = {flow["name"]: fox.ok("flow", "show", flow["id"]) for flow in fox.ok("flow", "list")["flows"]}
    runs = fox.ok("flow", "runs")["runs"]
    return {
        "flows": {
            name: {key: flow[key] for key in flow if key not in ("workspace", "state")} for name, flow in flows.items()
        },
        "statuses": {run["run_id"]: fox.ok("flow", "status", run["run_id"]) for run in runs if run["ended_at"]},
        "logs": {run["run_id"]: fox.ok("flow", "logs", run["run_id"])["logs"] for run in runs},
    }


def common_part(then, now):
    """Return as much of `now` as `then` had: later releases may add fields, and an open run adds entries."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: common_part(then[key], now[key]) for key in then if key in now}
    if isinstance(then, list) and isinstance(now, list):
        return [common_part(*pair) for pair in zip(then, now, strict=False)]
    return now
