"""The service's CPU per turn, against Telegram: `python -m tests.adapters.wechat.personal.bench`"""

import asyncio
import os
import statistics
import sys
import tempfile

import psutil
import uvloop

from tests.fakes.host import until
from tests.fakes.ilink import FakeIlink
from tests.fakes.model import ScriptedModel
from tests.fakes.telegram import StrictTelegram

ACCOUNTS, ROUNDS = 200, 7
ADMIN = 10**6


async def serve(folder, telegram, ilink, model):
    settings = {f"wechat__{name}": value for name, value in ilink.settings.items()} | {
        "data_dir": folder,
        "admins": f"telegram:{ADMIN}",
        "access": "open",
        "log_level": "warning",
        "web__port": 0,
        "sandbox__backend": "off",
        "limits__messages_per_minute": 0,
        "model__base_url": model.base_url,
        "model__name": "test-model",
        "telegram__token": telegram.token,
        "telegram__api_url": telegram.url,
        "telegram__sends_per_second": 0,
        "telegram__streaming": "off",
    }
    env = {f"GREENROOM_{name.upper()}": str(value) for name, value in settings.items()}
    return await asyncio.create_subprocess_exec(
        sys.executable, "-m", "bot", "serve", env=env | {"PATH": os.environ["PATH"]}, cwd=folder
    )


async def turns(writers, replies, at_once):
    for start in range(0, ACCOUNTS, at_once):
        wanted = len(replies) + at_once
        for write in writers[start : start + at_once]:
            write("What is the total?")
        await until(lambda wanted=wanted: len(replies) >= wanted, 60)


async def compare(service, telegram, ilink):
    people = [ilink.person(f"p{number}") for number in range(ACCOUNTS)]
    for person in people:
        person.will_scan()
        telegram.send_user_message(ADMIN, "/wechat login")
        await until(lambda p=person: telegram.sent and p.identity in telegram.sent[-1].text, 60)
    chats = [lambda text, n=n: telegram.send_user_message(n + 1, text) for n in range(ACCOUNTS)]
    channels = ((chats, telegram.sent), ([person.says for person in people], ilink.sent))
    for at_once in (1, 20, ACCOUNTS):
        costs = ([], [])
        for _ in range(ROUNDS):
            for samples, (writers, replies) in zip(costs, channels, strict=True):
                before = sum(service.cpu_times()[:2])
                await turns(writers, replies, at_once)
                samples.append(1000 * (sum(service.cpu_times()[:2]) - before) / ACCOUNTS)
        base, ours = map(statistics.median, costs)
        print(f"{at_once:3} at once: Telegram {base:.2f} ms, WeChat {ours:.2f}, {ours / base:.2f}x")


async def main(folder):
    servers = telegram, ilink, _ = StrictTelegram(), FakeIlink(), ScriptedModel()
    for server in servers:
        await server.start()
    process = await serve(folder, *servers)
    try:
        await compare(psutil.Process(process.pid), telegram, ilink)
    finally:
        process.terminate()
        await process.wait()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        uvloop.run(main(folder))
