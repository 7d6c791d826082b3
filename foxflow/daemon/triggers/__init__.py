"""Triggers, which start runs on a schedule, a file change, an event or an HTTP request.

A source (one module for each kind, listed in `registry`) notices something and tells its trigger's `TriggerQueue`,
which stores a firing in one transaction with the source's position. The `FiringDispatcher` then calls `flow.start`,
with the firing's id as the request's. After a crash it calls again and gets the stored answer, so no firing starts two
runs.
"""
