"""Greenroom against the bare relay, on the load rig."""
