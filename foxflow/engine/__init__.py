"""Runs: their plans, their state, the scheduler that decides and the runner that acts."""
