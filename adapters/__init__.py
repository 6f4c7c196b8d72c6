"""Chat platforms. Each is found through the `greenroom.channels` entry points."""
