"""The rules of the loop, as pure functions of a ticket's state."""
