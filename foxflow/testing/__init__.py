"""`foxflow test`: running flows on mocks, away from the real workspace.

`suite.py` finds the test files and `cases.py` reads them. For each case, `runner.py` runs the flow in a copy that
`scratch.py` makes of what `project_files.py` lists, and `expectations.py` compares the run with what was expected.
"""
