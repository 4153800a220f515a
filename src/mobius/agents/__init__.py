"""A file per client. An Agent takes a turn; a Model answers a prompt."""
