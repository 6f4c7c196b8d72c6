"""Which persona answers where a session has not chosen one."""

from sqlmodel import Field, SQLModel

from bot.store.tables.columns import table


class PersonaChoiceRow(SQLModel, table=True):
    __tablename__ = "persona_choice"

    scope: str = Field(primary_key=True)  # "default", "person:telegram:42" or "group:telegram:-100"
    persona: str


PERSONA_CHOICE = table(PersonaChoiceRow)
