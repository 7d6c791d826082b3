"""Every tool. None answers a gate, supplies a node's result in advance of a run, or raises a budget."""

from foxflow.mcp import flows, runs
from foxflow.mcp.tool import Tool

TOOLS = {
    tool.name: tool
    for tool in (
        Tool(flows.list_flows),
        Tool(flows.show_flow),
        Tool(flows.validate_flow),
        Tool(flows.start_flow, read_only=False),
        Tool(runs.list_runs),
        Tool(runs.get_status),
        Tool(runs.wait_for_run),
        Tool(runs.get_logs),
        Tool(runs.get_result),
        Tool(runs.push_output, read_only=False),
    )
}
