"""Taking a node's result from somewhere other than running it.

Before an instance works, the scheduler has its result looked up. `resolver.py` asks each source in turn: what a person
has set, a mock (`mocks.py`), an earlier run (`prior_runs.py`), the cache (`cache.py`). The answer is an ordinary ending
in the run's own journal, which says where it came from. So retry, fork, replay and caching differ only in a `Reuse`.
"""
