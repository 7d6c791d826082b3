"""Git operations on repositories, worktrees and remotes. They block, and know nothing of flows or runs."""
