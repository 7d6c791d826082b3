"""`foxflow doctor`. It runs in the client, since the daemon may be what is wrong, and it only reads."""
