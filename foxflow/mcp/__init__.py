"""`foxflow mcp`: the RPC service as tools for a coding agent."""
