"""The scheduler: every decision about a run, with no I/O, clock or `await`.

A run's state is a tree of *subjects* (`state.py`):

    Run ─┬─ HookRun
         └─ Scope ─ Instance ─┬─ Instance, for each item or round
                              └─ Attempt ─ Scope, for a `flow` node

Only `fold.apply` changes it, one event at a time, and it marks the subjects that the event touched. For each of those
the scheduler (`core.py`) asks a rule, "given how things stand, what now?", and the rule gives one of three answers:

    Record      something has been decided: record these events, which touches more subjects
    Want        these commands should be under way for the subject
    READY       an attempt could start, once there is a slot and the run is not paused

Rules look at the state, never at what just happened. The scheduler compares the commands that a subject wants with
those that it has outstanding, issues the new ones and withdraws the rest. So a timer needs no cancelling by hand, a
late outcome is recognised and dropped, and recovery is no special case: fold the journal, and ask every rule again.

The rules for each subject are in `scopes.py` (a run and a scope), `instances.py`, `attempts.py` and `hooks.py`. Each
other module has one feature's rules, with its part of the fold.
"""
