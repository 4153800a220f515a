"""The six core members. Each has its manifest beside it."""
