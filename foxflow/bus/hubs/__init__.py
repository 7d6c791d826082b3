"""Hubs carry named events between runs, and between workspaces. `hub.py` says what one is."""
