"""`land` nodes. `kind.py` gets a node's work ready, and `queue.py` merges it, checks it and moves the branch."""
