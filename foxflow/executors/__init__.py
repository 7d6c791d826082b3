"""The kinds of node, and the processes that they start. `registry.py` lists the kinds."""
