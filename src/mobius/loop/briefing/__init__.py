"""What an agent is told at the start of a turn, within a hard budget."""
