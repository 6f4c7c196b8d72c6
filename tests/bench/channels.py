"""CPU per turn on Slack and personal WeChat, against Telegram: `python -m tests.bench.channels`.

Each run is the rig's burst on a new `greenroom serve`, and the channels take turns.
"""

import argparse
import asyncio
import contextlib
import itertools
import os
import resource
import statistics
import sys
import tempfile

import psutil
import uvloop

from tests.fakes.host import until
from tests.fakes.ilink import FakeIlink
from tests.fakes.slack import FakeSlack
from tests.rig import FakeModel, FakeTelegram, markers
from tests.rig.model import MODEL_NAME
from tests.rig.scenarios import Settings

TARGET = 1.5
ADMIN = 10**6
PATIENCE = 120
MARKDOWN = "**Here it is**\n\n- the total is `42`\n- see [the report](https://example.com/r)\n\n"


class Telegram:
    def __init__(self, telegram):
        self.server, self.settings = telegram, {}

    async def join(self, number):
        """Gives the function with which that person writes."""
        return lambda text: self.server.send_user_message(number + 1, text)


class Slack:
    def __init__(self, telegram):
        self.server = FakeSlack(rate_limits=False)

    @property
    def settings(self):
        slack = self.server
        values = {"bot_token": slack.bot_token, "app_token": slack.app_token}
        values |= {"api_url": slack.api_url, "sends_per_second": 0}
        return {f"slack__{name}": value for name, value in values.items()}

    async def join(self, number):
        await until(lambda: self.server.calls["users.conversations"], PATIENCE)
        return self.server.person(f"P{number}").says


class WeChat:
    def __init__(self, telegram):
        self.server, self._telegram = FakeIlink(), telegram

    @property
    def settings(self):
        return {f"wechat__{name}": value for name, value in self.server.settings.items()}

    async def join(self, number):
        person, sent = self.server.person(f"p{number}"), self._telegram.sent
        person.will_scan()
        self._telegram.send_user_message(ADMIN, "/wechat login")
        await until(lambda: sent and person.identity in sent[-1].text, PATIENCE)
        return person.says


@contextlib.asynccontextmanager
async def serving(model, telegram, more):
    """Telegram is always on, as WeChat's logins need it, and costs nothing while it is idle."""
    with tempfile.TemporaryDirectory() as folder:
        settings = more | {
            "data_dir": folder,
            "admins": f"telegram:{ADMIN}",
            "access": "open",
            "log_level": "warning",
            "web__port": 0,
            "sandbox__backend": "off",
            "limits__messages_per_minute": 0,
            "model__base_url": model.base_url,
            "model__name": MODEL_NAME,
            "telegram__token": telegram.token,
            "telegram__api_url": telegram.url,
            "telegram__sends_per_second": 0,
        }
        env = {f"GREENROOM_{name.upper()}": str(value) for name, value in settings.items()}
        bot = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", "serve"),
            env=env | {"PATH": os.defpath, "HOME": folder},
            cwd=folder,
            stdout=asyncio.subprocess.DEVNULL,
        )
        try:
            await until(telegram.polled.is_set, PATIENCE)
            yield psutil.Process(bot.pid)
        finally:
            bot.terminate()
            await bot.wait()


async def burst(kind, options):
    """Milliseconds of the bot's CPU for each turn."""
    model, telegram = FakeModel(), FakeTelegram()
    model.reply_text = MARKDOWN if options.markdown else model.reply_text
    channel, numbers, waiting = kind(telegram), itertools.count(1), {}

    def observe(shown):
        for number in markers.answers_in(shown.text):
            waiting[number].set()

    async def converse(write, messages):
        for number in itertools.islice(numbers, messages):
            waiting[number] = asyncio.Event()
            write(f"hi {markers.question(number)}")
            await waiting[number].wait()

    channel.server.listeners.append(observe)
    async with contextlib.AsyncExitStack() as stack:
        for server in {model, telegram, channel.server}:
            stack.push_async_callback(server.stop)
            await server.start()
        bot = await stack.enter_async_context(serving(model, telegram, channel.settings))
        first, *writers = [await channel.join(n) for n in range(options.chats + 1)]
        async with asyncio.timeout(PATIENCE):
            await converse(first, 1)
            await asyncio.sleep(1)
            before = sum(bot.cpu_times()[:2])
            await asyncio.gather(*(converse(write, options.messages) for write in writers))
        await asyncio.sleep(0.3)  # what follows the last reply counts too
        return 1000 * (sum(bot.cpu_times()[:2]) - before) / (options.chats * options.messages)


async def compare(options):
    costs = {Telegram: [], Slack: [], WeChat: []}
    for _ in range(options.repeat):
        for kind, samples in costs.items():
            samples.append(await burst(kind, options))
    print("| Channel | CPU per turn | Range | To Telegram's |\n|---|---|---|---|")
    worst = 0
    for kind, samples in costs.items():
        ratio = statistics.median(a / b for a, b in zip(samples, costs[Telegram], strict=True))
        worst = max(worst, ratio)
        spread = f"{min(samples):.2f} to {max(samples):.2f}"
        print(
            f"| {kind.__name__} | {statistics.median(samples):.2f} ms | {spread} | {ratio:.2f}x |"
        )
    print(f"\nThe target of {TARGET}x is {'met' if worst <= TARGET else 'missed'}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument("--chats", type=int, default=Settings.burst_chats)
    parser.add_argument("--messages", type=int, default=Settings.burst_messages)
    parser.add_argument("--markdown", action="store_true", help="replies that need rendering")
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_240), most))
    uvloop.run(compare(parser.parse_args()))


if __name__ == "__main__":
    main()
