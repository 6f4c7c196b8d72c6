"""Making a message suit a platform that lacks buttons, edits or slash commands."""

import re

from msgspec.structs import replace

from bot.channel import Outgoing
from bot.chat import typed_codes
from bot.chat.channels import Connection
from bot.chat.sessions import Address
from bot.store.database import Transaction


def fitted(
    transaction: Transaction, message: Outgoing, to: Address, connection: Connection
) -> Outgoing:
    limits, prefix = connection.adapter.limits, connection.adapter.command_prefix
    if message.outcome and not limits.edits:
        return replace(message, text=message.outcome, markdown=False)
    text = message.text
    # Only the bot's own words are plain text, and they name commands with a slash.
    if prefix != "/" and not message.markdown:
        names = "|".join(command.name for command in connection.commands)
        text = re.sub(rf"(?<![\w/.:])/(?=(?:{names})\b)", lambda _: prefix, text, flags=re.ASCII)
    if message.buttons and limits.typed_codes:
        text += typed_codes.offer(transaction, to, message.buttons)
    buttons = tuple(b for b in message.buttons if b.meaning or limits.shortcuts)
    return replace(message, text=text, buttons=buttons)
