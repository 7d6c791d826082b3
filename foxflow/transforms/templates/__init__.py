"""Templates and expressions, in Jinja and in Go's syntax. Only evaluator processes import this."""
