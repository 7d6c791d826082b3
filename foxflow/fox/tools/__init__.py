"""The tools that the model can call. Their docstrings are what it reads, and `policy.py` decides whether it may."""
