"""Search within one ticket's thread."""
