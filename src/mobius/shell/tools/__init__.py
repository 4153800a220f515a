"""Programs whose effect depends on more than their spelling: on what is on disk, or on the code they are handed."""
