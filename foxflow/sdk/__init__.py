"""The Python API. Only the names that `foxflow` itself exports are public."""
