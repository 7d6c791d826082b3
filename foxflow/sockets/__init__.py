"""A workspace's sockets, which are made again when the temporary directory has been emptied."""
