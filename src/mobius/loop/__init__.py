"""The loop: seats take turns on a workspace until the ticket is done."""
