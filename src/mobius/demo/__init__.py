"""A real ticket on a small example repository."""
