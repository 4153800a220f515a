"""The Forge: tickets, their threads of posts, and the state that each thread folds to."""
