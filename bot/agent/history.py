"""A journal, folded. Everything about a turn's state is derived here."""

import copy
import time
from collections import deque
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from bot.agent.entries import (
    Asked,
    Brief,
    Dropped,
    Ended,
    Entry,
    Ordered,
    Retried,
    Returned,
    Said,
    Started,
)
from bot.agent.notes import note
from bot.models.exchange import Message, ToolCall
from bot.store.database import Transaction
from bot.store.statements import Statement, insert_new, update_by_id
from bot.store.tables.conversations import CONVERSATION, JOURNAL

PICTURE_TURNS = 4  # how many turns see a picture, its own included
SHORT_HISTORY_BYTES = 100_000  # if such a one overflows, its pictures are to blame

# A taken sequence number means that another worker has moved on, and this one is stale.
_APPEND = Statement(insert_new(JOURNAL), must_match=True)
_SET_START = Statement(update_by_id(CONVERSATION, "start"))
_SET_PREVIEW = Statement(update_by_id(CONVERSATION, "preview"))


class Mark(NamedTuple):
    """Where a turn begins."""

    sequence: int
    message: int
    size: int


class History:
    """The entries so far, folded into what the model sees and what has to happen next."""

    def __init__(self, conversation: int, start: int, summary: str, preview: str) -> None:
        self.conversation = conversation
        self.start = start
        self.summary = summary  # of what came before `start`
        self.preview = preview
        self.messages: list[Message] = []
        self.size = len(summary.encode())  # bytes
        self.in_turn = False
        self.ordered = False
        self.brief = Brief()
        self.steps = 0  # model calls in this turn
        self.calls: deque[ToolCall] = deque()  # without a result
        self.approval = ""  # asked for calls[0]
        self.started = False  # calls[0] began to run
        self.follow_ups = 0  # how many of the first calls are the bot's own
        self.turn_key = ""  # the same for a whole turn, across approvals and restarts
        self._sequence = start
        self._turns: list[Mark] = []
        self._has_pictures = False
        self._unanswered = False  # the last turn ended without the model's word

    def append(self, transaction: Transaction, entry: Entry) -> None:
        """Takes effect here at once. If the commit fails, `Journal.forget` this history."""
        encoded = msgspec.json.encode(entry)
        row = {"conversation": self.conversation, "sequence": self._sequence}
        transaction.add(_APPEND(entry=encoded.decode(), at=time.time(), **row))
        self.apply(entry, len(encoded))

    def apply(self, entry: Entry, size: int) -> None:
        match entry:
            case Said(message, brief) if message.role == "user":
                self.brief = brief or Brief()
                self._turns.append(Mark(self._sequence, len(self.messages), self.size))
                self.messages.append(message)
                self._age_pictures()
                self._begin_turn()
                if len(self.messages) == 1:
                    self._lead_with_summary()
            case Said(message):
                self.messages.append(message)
                self.calls.extend(message.calls)
                self.in_turn = bool(message.calls)
                self.steps += 1
            case Ordered(call):
                self.calls.append(call)
                self.ordered = True
                self._begin_turn()
            case Asked(approval):
                self.approval = approval
            case Started():
                self.approval, self.started = "", True
            case Returned():
                self._take_result(entry)
            case Retried():
                self._begin_turn()
            case Dropped():
                _, first, self.size = self._turns.pop()
                self.messages = self.messages[:first]
            case Ended():
                self.in_turn, self._unanswered = False, True
        self._sequence += 1
        self.size += size

    def _begin_turn(self) -> None:
        self.in_turn, self.steps, self._unanswered = True, 0, False
        self.turn_key = f"{self.conversation}-{self._sequence}"

    def _age_pictures(self) -> None:
        """A picture may be why a turn failed, and then it must not fail the next."""
        if self._has_pictures:
            oldest = self._turns[-1 if self._unanswered else -PICTURE_TURNS :][0]
            self._hide_pictures(oldest.message, "no longer shown")
        self._has_pictures |= bool(self.messages[-1].images)

    def _hide_pictures(self, before: int, why: str) -> None:
        for place, message in enumerate(self.messages[:before]):
            if message.images:
                text = f"{message.text}\n[Pictures {why}: {len(message.images)}]"
                self.messages[place] = replace(message, text=text, images=())
        self._has_pictures = any(message.images for message in self.messages[before:])

    def _take_result(self, result: Returned) -> None:
        call = self.calls.popleft()
        if self.follow_ups:
            self.follow_ups -= 1
            first = self.messages[-1]
            self.messages[-1] = replace(first, text=f"{first.text}\n[{result.text}]")
        else:
            self.messages.append(
                Message("tool", result.text, call_id=call.id, images=result.images)
            )
            self._has_pictures |= bool(result.images)
        self.calls.extendleft(reversed(result.follow_ups))
        self.follow_ups += len(result.follow_ups)
        self.approval, self.started = "", False

    @property
    def turns(self) -> int:
        return len(self._turns)

    def halfway(self) -> Mark | None:
        """The turn that begins the newer half, or None if there is only one.

        Large, rare cuts keep the prompt's prefix cacheable, and part no call from its result.
        """
        later = (turn for turn in self._turns[1:] if turn.size >= self.size / 2)
        return next(later, self._turns[-1]) if len(self._turns) > 1 else None

    def shortened(self) -> "History | None":
        """A copy without its pictures or its older half, if it has any. The journal keeps them."""
        less = copy.copy(self)
        if self._has_pictures and self.size < SHORT_HISTORY_BYTES:
            less.messages = self.messages.copy()
            less._hide_pictures(len(self.messages), "left out, as too much for this model")
            return less
        cut = self.halfway()
        if cut is None:
            return None
        hidden = cut.size - len(self.summary.encode())
        less.start, less.size = cut.sequence, self.size - hidden
        less.messages = self.messages[cut.message :]
        less._lead_with_summary()
        kept = self._turns[self._turns.index(cut) :]
        less._turns = [Mark(t.sequence, t.message - cut.message, t.size - hidden) for t in kept]
        return less

    def become(self, transaction: Transaction, less: "History") -> None:
        """Keep a cut from `shortened`, now that it has proved to help."""
        self.start, self.size, self.messages = less.start, less.size, less.messages
        self._turns, self._has_pictures = less._turns, less._has_pictures
        transaction.add(_SET_START(id=self.conversation, start=self.start))

    def _lead_with_summary(self) -> None:
        if self.summary:
            first = self.messages[0]
            summary = note(f"Summary of the conversation so far: {self.summary}")
            self.messages[0] = replace(first, text=f"{summary}\n{first.text}")

    def set_preview(self, transaction: Transaction, message_id: str) -> None:
        self.preview = message_id
        transaction.add(_SET_PREVIEW(id=self.conversation, preview=message_id))
