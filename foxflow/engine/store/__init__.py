"""SQLite: flows, and the journals of runs."""
