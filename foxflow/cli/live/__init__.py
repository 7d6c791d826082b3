"""Following a run at a terminal. This imports Rich, so it is imported only for a person."""
