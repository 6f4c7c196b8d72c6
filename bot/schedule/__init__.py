"""Reminders and agent runs that start by the clock."""
