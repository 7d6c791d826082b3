"""The scheduler: every decision about a run, with no I/O, clock or `await`.

A run's state is a tree of *subjects* (`state.py`):

    Run ─ Scope ─ Instance ─┬─ Instance, for each item or round
                            └─ Attempt ─ Scope, for a `flow` node

Only `fold.apply` changes it, one event at a time and with the help of `tree.py` and `halting.py`, and it marks the
subjects that the event touched. For each of those the scheduler asks a rule, "given how things stand, what now?", and
the rule gives one of three answers:

    events      something has been decided: record them, which touches more subjects
    commands    this is the work that should be under way for the subject
    READY       an attempt could start, once there is a slot and the run is not paused

Rules look at the state, never at what just happened. The scheduler compares the commands that a subject wants with
those that it has outstanding, issues the new ones and withdraws the rest. So a timer needs no cancelling by hand, a
late outcome is recognised and dropped, and recovery is no special case: fold the journal, and ask every rule again.

The contract's rules for how a run proceeds are in `edges.py` (2 to 5), `instances.py` (1, `when`, `input`),
`attempts.py` (`retry`, `timeout`, pushes, sub-flows) and `scopes.py` (5 and 6). Repetition is in `fanouts.py` and
`loops.py`, `cancel_rest` in `races.py`, reuse in `recalls.py`, and the rest in the module of its name.
"""
