"""CPU of a whole turn, on Slack and on Telegram: `python -m tests.adapters.slack.bench`."""

import asyncio
import os
import statistics
import sys
import tempfile

import psutil
import uvloop

from tests.fakes.host import until
from tests.fakes.model import ScriptedModel, say
from tests.fakes.slack import FakeSlack
from tests.rig.telegram import TOKEN, FakeTelegram

PEOPLE, TURNS, ROUNDS = 50, 6, 7
REPLIES = {
    "plain": "Reply {}: the total is 42, and nothing else has changed since yesterday.",
    "Markdown": "**Reply {}**\n\n- the total is `42`\n- see [the report](https://example.com/r)",
}


async def serve(folder, slack, telegram, model):
    settings = {
        "data_dir": folder,
        "admins": "slack:UP0",
        "access": "open",
        "web__port": 0,
        "log_level": "warning",
        "sandbox__backend": "off",
        "limits__messages_per_minute": 0,
        "limits__daily_tokens": 0,
        "model__base_url": model.base_url,
        "model__name": "test-model",
        "slack__bot_token": slack.bot_token,
        "slack__app_token": slack.app_token,
        "slack__api_url": slack.api_url,
        "telegram__token": TOKEN,
        "telegram__api_url": telegram.url,
    }
    for channel in ("slack", "telegram"):
        settings |= {f"{channel}__sends_per_second": 0, f"{channel}__streaming": "off"}
    env = {f"GREENROOM_{name.upper()}": str(value) for name, value in settings.items()}
    env |= {"PATH": os.defpath, "HOME": folder}
    return await asyncio.create_subprocess_exec(
        sys.executable, "-m", "bot", "serve", env=env, cwd=folder
    )


async def measure(folder):
    servers = slack, telegram, model = FakeSlack(rate_limits=False), FakeTelegram(), ScriptedModel()
    for server in servers:
        await server.start()
    people = [slack.person(f"P{n}") for n in range(PEOPLE)]
    ways = {
        "Telegram": (lambda n: telegram.send_user_message(n + 1, "The total?"), telegram.sent),
        "Slack": (lambda n: people[n].says("The total?"), slack.posts),
    }
    bot = await serve(folder, *servers)
    process = psutil.Process(bot.pid)

    async def cost(write, replies, reply):
        start = sum(process.cpu_times()[:2])
        for _ in range(TURNS):
            goal = len(replies) + PEOPLE
            model.will(*(say(reply.format(goal + n)) for n in range(PEOPLE)))
            for n in range(PEOPLE):
                write(n)
            await until(lambda goal=goal: len(replies) >= goal and not slack.events.unacknowledged)
        model.requests.clear()
        return (sum(process.cpu_times()[:2]) - start) / (TURNS * PEOPLE)

    try:
        await until(lambda: slack.events.connected)
        for style, reply in REPLIES.items():
            costs = {name: [] for name in ways}
            for _ in range(ROUNDS):
                for name, way in ways.items():
                    costs[name].append(await cost(*way, reply))
            medians = {name: statistics.median(samples) for name, samples in costs.items()}
            for name, median in medians.items():
                ratio = median / medians["Telegram"]
                print(f"{name:10}{style:10}{median * 1000:.2f} ms  {ratio:.2f}x")
    finally:
        bot.terminate()
        await bot.wait()
        for server in servers:
            await server.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        uvloop.run(measure(folder))
