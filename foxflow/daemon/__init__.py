"""The daemon: its server, its RPC methods and its triggers."""
