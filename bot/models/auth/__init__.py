"""Credentials other than a fixed key."""
