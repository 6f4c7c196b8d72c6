"""How much is kept. docs/memory.md lists these."""

MEMORY_CHARACTERS = 2000
SHELF_SIZE = 100_000  # one identity's memories, or the team's passages
PROFILE_FIELDS = 30
FIELD_CHARACTERS = 40
VALUE_CHARACTERS = 300
DOCUMENT_BYTES = 50 * 2**20
DOCUMENT_CHARACTERS = 3_000_000


class NotKept(Exception):
    """Nothing was changed. Its text tells the person why."""
