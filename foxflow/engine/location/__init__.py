"""Where a workspace and its state are: taking them to serve, and mending what a move of either has left behind."""
