"""The `webhook` trigger: `listener` holds the port, `connection` limits each caller, and `handler` fires."""
