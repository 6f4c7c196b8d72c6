"""What a journal holds. These are stored as JSON, so old fields and tags must stay readable."""

import msgspec
from msgspec import Struct

from bot.chat.sessions import Address
from bot.models.exchange import Image, Message, ToolCall


class ScheduledRun(Struct, frozen=True):
    schedule: int
    to: Address  # where its answer and its files go
    is_shared: bool  # others read that chat


class Brief(Struct, frozen=True, omit_defaults=True):
    """What sets one turn apart from a plain one."""

    persona: str = ""  # in place of the session's
    as_guest: bool = False  # that persona gets only the tools that the session's has too
    run: ScheduledRun | None = None


class Said(Struct, tag="said", omit_defaults=True):
    """A message from the person, which begins a turn, or from the model."""

    message: Message
    brief: Brief | None = None
    notes: int = 0  # how many leading characters the bot added

    @property
    def words(self) -> str:
        return self.message.text[self.notes :]


class Ordered(Struct, tag="ordered"):
    """A call that the person made by command. Its result is the answer; no model is asked."""

    call: ToolCall


# The next three are about the first call that has no result yet.
class Asked(Struct, tag="asked"):
    approval: str


class Started(Struct, tag="started"):
    pass


class Returned(Struct, tag="returned", omit_defaults=True):
    text: str
    # Calls that the bot itself makes next, to ask about what this one did. The model never sees
    # them as calls: their results are added to this one's.
    follow_ups: tuple[ToolCall, ...] = ()
    images: tuple[Image, ...] = ()


class Ended(Struct, tag="ended"):
    """The turn is over without a last word from the model."""


class Dropped(Struct, tag="dropped"):
    """The turn is too long for the model even alone, and would make every later one fail."""


class Retried(Struct, tag="retried"):
    """The person asked for another go at a turn that had ended so."""


Entry = Dropped | Retried | Said | Ordered | Asked | Started | Returned | Ended

decode_entry = msgspec.json.Decoder(Entry).decode
