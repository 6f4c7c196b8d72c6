"""Slash commands, one file for each subject. table.py lists them."""
