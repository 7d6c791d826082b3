"""The Python API. What is public of it is what `foxflow` itself exports."""
