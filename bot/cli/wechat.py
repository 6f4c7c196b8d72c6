"""`greenroom wechat`, which is /wechat said at the terminal."""

from argparse import Namespace

from bot.cli import chat


async def run(arguments: Namespace, interactive: bool) -> int:
    words = ["/wechat", arguments.action]
    if arguments.action == "login" and arguments.admin:
        words.append("admin")
    elif arguments.action == "logout":
        words.append(arguments.who)
    return await chat.once(lambda console: console.say(" ".join(words)), interactive)
