"""Triggers: what starts runs when no person does.

A source (one module for each kind, listed in `table`) notices something and hands it to its trigger's `Post`, which
stores it as a firing, in one transaction with the source's position. `dispatch` then asks the service to start a run,
with the firing's id as the request's. After a crash it asks again, and the receipt answers.
"""
