"""Pictures and sound, to and from models."""
