"""Reaching the daemon: the RPC clients, starting a daemon, and the mailbox that stands in for its socket.

`blocking` and `asynchronous` are the two clients. `request` has what they share: what is sent, and how often.
"""
