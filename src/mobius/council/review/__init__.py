"""What a turn's diff and report show. Pure functions of the facts that the loop hands over."""
