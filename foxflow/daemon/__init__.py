"""The daemon: its socket, its RPC methods, its start and its end, and the client that reaches it."""

SOCKET = "daemon.sock"
