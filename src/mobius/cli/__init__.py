"""The `mobius` command."""
