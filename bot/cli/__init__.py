"""The `greenroom` program. A command's code is imported only when it runs."""

import argparse
import gc
import os
import sys
from pathlib import Path

from bot.errors import StartupError

INTERRUPTED = 130


def main() -> int:
    # Imports make no garbage, and a turn's is freed by reference counts, so collect less often.
    gc.set_threshold(20_000)
    arguments = _parser().parse_args()
    from bot.cli.dispatch import run

    try:
        return run(arguments)
    except StartupError as error:
        print(f"greenroom: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # As in `greenroom chat ... | head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"greenroom {version('greenroom')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="greenroom",
        description="One chat bot that a family or a team can safely share. With no command: "
        "set up if needed, then serve and open a chat.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    command("serve", "run the service in the foreground, without prompts")
    chat = command("chat", "answer one message, or open a chat").add_mutually_exclusive_group()
    chat.add_argument("text", nargs="*", default=[], metavar="TEXT", help="the message")
    for word in ("approve", "deny"):
        chat.add_argument(
            f"--{word}", nargs="?", const="", metavar="CODE", help=f"{word} a waiting request"
        )
    files = command("files", "work with your workspace's files")
    actions = files.add_subparsers(required=True, metavar="ACTION")
    add = actions.add_parser("add", help="copy files and folders into your workspace")
    add.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    wechat = command("wechat", "connect a person's WeChat, or disconnect it")
    actions = wechat.add_subparsers(dest="action", required=True, metavar="ACTION")
    scan = actions.add_parser("login", help="draw a QR code for one person to scan")
    scan.add_argument("--admin", action="store_true", help="make whoever scans an admin")
    actions.add_parser("status", help="list the accounts")
    logout = actions.add_parser("logout", help="disconnect an account")
    logout.add_argument("who", nargs="?", default="", metavar="WHO", help="its id, or a part")
    command("setup", "choose a model, connect a channel and build the sandbox")
    for name, summary in (("login", "sign in to use your ChatGPT plan"), ("logout", "sign out")):
        command(name, summary).add_argument("account", nargs="?", choices=["openai"])
    set_key = command("set-key", "save a model provider's key, from a prompt or a pipe")
    set_key.add_argument("provider", metavar="PROVIDER", help="such as openai or groq")
    set_key.add_argument("--remove", action="store_true", help="forget the saved key")
    command("doctor", "check the model, the channels, the sandbox and the database")
    return parser
