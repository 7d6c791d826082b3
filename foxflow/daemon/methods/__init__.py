"""The RPC methods. Each has the name of its command, and `table.py` lists them."""
