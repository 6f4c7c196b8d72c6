"""The database: its tables, its migrations and the one writer."""
