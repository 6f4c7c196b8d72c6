"""Running the bot: /invite and /config."""

from bot.chat import invites
from bot.chat.markup import fenced
from bot.chat.people import Role
from bot.commands.context import Context
from bot.language import tr


async def invite(context: Context) -> None:
    text = tr(
        "Give this code to one person, who sends it to me within {days} days:\n\n`{code}`",
        days=invites.DAYS_VALID,
        code=invites.create(context.transaction, invites.Invite(Role.MEMBER)),
    )
    await context.reply(text, markdown=True)


async def config(context: Context) -> None:
    lines = (f"{name}={value}" for name, value in context.app.settings.shown())
    await context.reply(fenced("\n".join(lines)), markdown=True)
