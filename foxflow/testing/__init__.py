"""`foxflow test`: running flows on mocks, away from the real workspace.

`suite.py` finds the test files and `cases.py` reads them. For each case, `trial.py` runs the flow in a copy that
`scratch.py` makes, and `verdict.py` holds the run against what was expected.
"""
