"""The scripted model's side of each wire format: what it refuses, and how it streams."""
