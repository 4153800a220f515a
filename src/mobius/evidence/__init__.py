"""Sources, the passages in them, and whether a quote is really there and bears out a claim."""
