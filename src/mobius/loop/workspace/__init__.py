"""Where agents work: a snapshot of the user's tree, its commits, its check, and the way back."""
