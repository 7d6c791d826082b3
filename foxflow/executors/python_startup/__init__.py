"""The folder that is put on the PYTHONPATH of processes in a worktree. Every Python there sees all that it holds."""
