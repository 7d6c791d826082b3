"""The daemon's side of `runs_on`. Only `checks` and `dispatcher` can be imported without the `cluster` extra."""
