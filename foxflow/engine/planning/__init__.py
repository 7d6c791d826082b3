"""From a flow's definition to a checked plan."""
