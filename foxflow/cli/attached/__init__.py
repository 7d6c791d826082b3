"""`flow attach`: this terminal, lent to an agent's."""
