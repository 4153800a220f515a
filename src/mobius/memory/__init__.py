"""Answers that were checked, remembered until their evidence changes."""
