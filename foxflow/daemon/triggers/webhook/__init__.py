"""`webhook`: `http` speaks the protocol, `guard` says who may call, `hook` fires, and `listener` holds the port."""
