"""CPU per echoed message, against bare aiohttp: `python -m tests.adapters.telegram.bench`."""

import asyncio
import multiprocessing
import statistics
import time
from pathlib import Path

import uvloop
from aiohttp import web

from adapters.telegram import TelegramChannel
from bot.channel import Outgoing
from tests.fakes.host import RecordingHost
from tests.rig.telegram import TOKEN, FakeTelegram

MESSAGES, ROUNDS = 1000, 7
PLAIN = "Reply {}: the total is 42, and nothing else has changed since yesterday."
MARKDOWN = "**Reply {}**\n\n- the total is `42`\n- see [the report](https://example.com/r)"


async def serve(addresses):
    async def fill(_):
        telegram.unconfirmed.clear()
        for chat in range(MESSAGES):
            telegram.send_user_message(chat + 1, "What is the total?")
        return web.Response()

    telegram = FakeTelegram()
    telegram.app.router.add_get("/fill", fill)
    await telegram.start()
    addresses.put(telegram.url)
    await asyncio.Future()


def run_server(addresses):
    uvloop.run(serve(addresses))


async def bare(url, host):
    async def post(method, **body):
        async with host.http.post(f"{url}/bot{TOKEN}/{method}", json=body) as response:
            return (await response.json())["result"]

    offset = 0
    while updates := await post("getUpdates", offset=offset):
        offset = updates[-1]["update_id"] + 1
        for update in updates:
            await post("sendMessage", chat_id=update["message"]["chat"]["id"], text=PLAIN)


async def adapter(url, host, reply):
    channel = TelegramChannel(TelegramChannel.Settings(token=TOKEN, api_url=url), host)
    receiving = asyncio.create_task(channel.run())
    for _ in range(MESSAGES):
        message = await host.next_message()
        text = reply.format(message.message_id)
        assert channel.fits(text, markdown=True)
        await channel.send(Outgoing(message.chat, text, markdown=True))
    receiving.cancel()


async def measure(url):
    host = RecordingHost(Path())
    ways = {
        "bare aiohttp": lambda: bare(url, host),
        "adapter, plain": lambda: adapter(url, host, PLAIN),
        "adapter, Markdown": lambda: adapter(url, host, MARKDOWN),
    }
    costs = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, echo in ways.items():
            await host.http.get(f"{url}/fill")
            start = time.process_time()
            await echo()
            costs[name].append((time.process_time() - start) / MESSAGES)
    await host.close()
    for name, samples in costs.items():
        cost = statistics.median(samples)
        ratio = cost / statistics.median(costs["bare aiohttp"])
        print(f"{name:20}{cost * 1000:.3f} ms  {ratio:.2f}x")


if __name__ == "__main__":
    addresses = multiprocessing.Queue()
    multiprocessing.Process(target=run_server, args=(addresses,), daemon=True).start()
    uvloop.run(measure(addresses.get()))
