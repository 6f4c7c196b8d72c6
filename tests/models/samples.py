import msgspec

from bot.models.exchange import Message, ToolSchema

HI = Message("user", "hi")
SHELL = ToolSchema("shell", "Run a command.", {"type": "object", "properties": {}})


def with_result(message, text=""):
    """As it would be after a restart."""
    stored = msgspec.json.decode(msgspec.json.encode(message), type=Message)
    return HI, stored, *(Message("tool", text, call_id=call.id) for call in message.calls)
