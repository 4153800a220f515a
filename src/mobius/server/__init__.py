"""The HTTP door: `mobius serve`."""
