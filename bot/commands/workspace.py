"""The sandbox without a model: /sh and /save."""

import json

from bot.chat.lanes import Order
from bot.commands.context import Context, Refusal
from bot.language import tr
from bot.models.exchange import ToolCall


async def shell(context: Context) -> None:
    if not context.argument:
        raise Refusal(tr("Give me a command, such as /sh ls -l"))
    arguments = json.dumps({"command": context.argument})
    await context.order(Order(ToolCall("command", "shell", arguments)))


async def save(context: Context) -> None:
    if not context.item.message.attachments:
        raise Refusal(tr("Send a file with /save as its caption."))
    await context.order(Order())
