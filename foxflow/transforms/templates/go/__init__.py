"""The part of Go's `text/template` that flows can use."""
