"""Terminals: the spools and recordings of processes' output, emulated screens, and printing for the user."""
