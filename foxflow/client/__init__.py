"""Reaching the daemon: the RPC clients, starting a daemon, and the mailbox that stands in for its socket."""
