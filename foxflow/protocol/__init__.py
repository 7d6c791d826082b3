"""The RPC protocol: each method with its parameters and its result, and JSON-RPC framing."""

SOCKET = "daemon.sock"
