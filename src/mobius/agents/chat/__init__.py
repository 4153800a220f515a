"""Seats for bare models, which have no tools: Mobius shows them files and applies their edits."""
