"""`flow attach`: showing an agent's terminal on this one, and sending it keys."""
