"""The web page: a client of the daemon that renders on the server."""
