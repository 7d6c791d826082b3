"""`agent` nodes.

`kind` checks a node, and `attempt` runs it as a `conversation` of one or more turns. A `turn` starts a CLI from the
`registry`, and reads it into a `reply`: through its adapter (`headless`), or as plain text (`terminal`). `push` is how
the agent's result comes back.
"""
