"""Taking a node's result from somewhere other than running it.

Before an instance works, the scheduler has it *recalled*. `recall.py` asks each source in turn: what a person has set,
a mock (`mocking.py`), an earlier run (`precedents.py`), the cache (`cache.py`). The answer is an ordinary ending in the
run's own journal, which says where it came from. So retry, fork, replay and caching differ only in a plan's `Reuse`.
"""
