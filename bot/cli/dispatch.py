"""Running the chosen command on the event loop."""

import asyncio
import io
import logging
import signal
import sys
from argparse import Namespace

import uvloop

from bot.channel import ChannelError
from bot.cli import INTERRUPTED, chat
from bot.errors import StartupError


def run(arguments: Namespace) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    _warn_once_each()
    terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    if arguments.command is None and not terminal:
        arguments.command = "serve"
    if arguments.command == "chat" and not terminal and _says_nothing(arguments):
        piped = sys.stdin and not sys.stdin.isatty()
        arguments.text = [sys.stdin.buffer.read().decode("utf-8-sig", "replace") if piped else ""]
    try:
        return uvloop.run(_until_signalled(arguments, terminal))
    except ChannelError as error:
        raise StartupError(str(error)) from None


def _warn_once_each() -> None:
    """Until the service sets up its own log. Set-up reads the settings many times."""
    given: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in given
        given.add(record.getMessage())
        return new

    handler = logging.StreamHandler()
    handler.addFilter(is_new)
    logging.basicConfig(format="greenroom: warning: %(message)s", handlers=[handler])


async def _until_signalled(arguments: Namespace, terminal: bool) -> int:
    """The first signal ends the command in good order, and a second ends the process."""
    loop = asyncio.get_running_loop()
    task = asyncio.create_task(_command(arguments, terminal))
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # ignored under nohup
        numbers.append(signal.SIGHUP)

    def stop() -> None:
        task.cancel()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)

    for number in numbers:
        loop.add_signal_handler(number, stop)
    try:
        return await task
    except asyncio.CancelledError:
        return 0 if arguments.command == "serve" else INTERRUPTED


async def _command(arguments: Namespace, terminal: bool) -> int:
    match arguments.command:
        case "serve":
            from bot.cli.service import serve

            return await serve()
        case "setup":
            from bot.cli.setup import set_up

            return await set_up(interactive=terminal)
        case "login" | "logout":
            from bot.cli import login

            return await login.run(arguments.command, terminal)
        case "set-key":
            from bot.cli.set_key import set_key

            return await set_key(arguments.provider, remove=arguments.remove)
        case "wechat":
            from bot.cli import wechat

            return await wechat.run(arguments, terminal)
        case "doctor":
            from bot.cli.doctor import examine

            return await examine()
        case "files":
            return await chat.once(lambda console: console.add_files(arguments.paths), terminal)
        case "chat" if _says_nothing(arguments):
            return await chat.open_chat(whole_service=False)
        case "chat" if arguments.text:
            if not (text := " ".join(arguments.text).strip()):
                raise StartupError('there is nothing to send. Try: greenroom chat "Hello"')
            return await chat.once(lambda console: console.say(text), terminal)
        case "chat":
            approve = arguments.approve is not None
            code = arguments.approve if approve else arguments.deny
            return await chat.once(lambda console: console.answer(code, approve=approve), terminal)
        case _:
            return await chat.open_chat(whole_service=True)


def _says_nothing(arguments: Namespace) -> bool:
    return not arguments.text and arguments.approve is None and arguments.deny is None
