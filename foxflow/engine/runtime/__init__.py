"""What acts on the scheduler's decisions: the runner, and what carries out each command."""
