"""What the model can call. A tool does its work; `policy.py` has decided whether it may."""
