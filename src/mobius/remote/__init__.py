"""Seats and readers outside the process that opened a ticket."""
