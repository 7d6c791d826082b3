"""fox, the built-in agent: what foxflow adds to the tool loop of pydantic-ai.

`conversation` puts the agent together and runs its turns. Each call of one of the `tools` passes through `middleware`,
which asks `policy`. An `observer` is told what happens. `chat` has the ways of running it.
"""
