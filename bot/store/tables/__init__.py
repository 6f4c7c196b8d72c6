"""Every table. A change here needs a migration, and a new REVISION in schema.py."""

from sqlmodel import SQLModel

from bot.store.tables import conversations, messages, models, people, personas, schedules

__all__ = ["METADATA", "conversations", "messages", "models", "people", "personas", "schedules"]

METADATA = SQLModel.metadata
