"""The modes of `foxflow agent`: a conversation at a terminal, one turn in a pipe, and a turn of a node."""
