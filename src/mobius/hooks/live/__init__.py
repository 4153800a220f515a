"""The keeper: a background process that holds a live seat, so that each hook is a thin client of it."""
