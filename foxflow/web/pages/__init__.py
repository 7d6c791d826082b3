"""One module for each page. Each asks the daemon, and says which template shows the answer."""
