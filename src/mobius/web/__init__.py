"""The console: watch, steer and approve in a browser."""
