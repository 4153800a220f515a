"""Judges what a shell command or a file edit could lose, without running it."""
