"""Every table. A change here needs a migration, and a new REVISION in schema.py."""

from sqlmodel import SQLModel

from bot.store.tables import conversations, memory, messages, models, people, personas, schedules

__all__ = [
    "METADATA",
    "conversations",
    "memory",
    "messages",
    "models",
    "people",
    "personas",
    "schedules",
]

METADATA = SQLModel.metadata
