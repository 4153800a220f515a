"""Put our hooks in a client's settings, and take them out again."""
