"""One module for each kind of work. `table.py` lists them."""
