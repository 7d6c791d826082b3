"""`agent` nodes: a module for each known CLI, and what all agents have in common."""
