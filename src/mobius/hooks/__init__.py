"""`mobius-hook`, which clients start on every tool call. Its usual path imports almost nothing."""
