"""The `eval` and `score` commands."""
