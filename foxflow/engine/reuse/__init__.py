"""Taking a node's result from somewhere other than running it.

Before an instance works, the scheduler has its result looked up. `resolver.py` asks each source in turn: what a person
has set, a mock (`mocks.py`), a `once` node's one result (`once.py`), an earlier run (`prior_runs.py`), the cache
(`cache.py`). The answer is an ordinary ending in the run's own journal, which says where it came from. So retry, fork,
replay and caching differ only in a `Reuse`.

A result holds only for the files that it was worked out on. `workspace_files.py` compares those of the workspace, and
`worktree_files.py` those of a worktree, to which it also brings the changes that the node had made.
"""
