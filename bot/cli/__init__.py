"""The `homeroom` command."""
