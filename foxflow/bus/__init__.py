"""The OutputBus, which fans a node's result out to its edges."""
