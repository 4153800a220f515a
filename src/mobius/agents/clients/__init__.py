"""Coding-agent programs, which bring their own tools and login: a file each, over one shared base."""
