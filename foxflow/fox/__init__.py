"""fox, the built-in agent: what foxflow adds to the tool loop of pydantic-ai."""
