"""foxflow beside its peers and its baselines. `docs/performance.md` explains each row."""
