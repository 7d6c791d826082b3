"""Git worktrees, so that agents which work at once never collide."""
