"""Read-only descriptions of runs and flows, as the RPC methods return them."""
