"""`mcp` nodes. `kind` is the daemon's side. The rest is the program that it starts, which alone imports `mcp`."""
