"""The `OutputBus`, which fans a node's result out to its edges, and the hubs, which carry events between runs."""
