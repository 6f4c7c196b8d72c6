"""Commands for schedules, the workflows that are built on them, and time zones."""
