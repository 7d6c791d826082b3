"""Python imports this at start-up wherever it is on PYTHONPATH. It arms daemons, and leaves other programs alone."""

import os
import sys

if "foxflow.daemon" in sys.orig_argv:
    import tripwires

    tripwires.install(os.environ["CHAOS_ORDERS"])
