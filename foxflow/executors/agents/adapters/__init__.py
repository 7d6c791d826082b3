"""One adapter for each known agent CLI. `registry.py`, one level up, lists them."""
