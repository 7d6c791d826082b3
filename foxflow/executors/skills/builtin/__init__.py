"""The built-in skills. Each run is a new process, so nothing here imports what is slow to load."""
