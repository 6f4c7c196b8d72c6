"""Giving each call exactly one result. An orphan of either kind fails every later request."""

from collections.abc import Iterator, Sequence

from bot.models.exchange import Message

_NO_RESULT = Message("tool", "Interrupted, outcome unknown.")


def paired(messages: Sequence[Message]) -> Iterator[tuple[Message, Sequence[Message]]]:
    """Each message of the person or the model, with the results of its calls in their order."""
    for position, message in enumerate(messages):
        if message.calls:
            results: dict[str, Message] = {}
            following = position + 1
            while following < len(messages) and messages[following].role == "tool":
                results.setdefault(messages[following].call_id, messages[following])
                following += 1
            yield message, [results.pop(call.id, _NO_RESULT) for call in message.calls]
        elif message.role != "tool":
            yield message, ()
