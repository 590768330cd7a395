"""The tasks of a debate."""
