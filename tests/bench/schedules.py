"""Idle CPU with 10,000 stored schedules, and how soon 1,000 due reminders are in the outbox."""

import asyncio
import os
import tempfile
import time

import uvloop

from bot.app import running
from bot.chat.sessions import Address
from bot.schedule.book import Kind, Plan, Schedule, State
from bot.schedule.rules import Cron
from bot.settings import load_settings
from bot.store.statements import Bound
from tests.bench.__main__ import hardware
from tests.fakes.model import ScriptedModel
from tests.fakes.telegram import StrictTelegram

STORED, DUE, PEOPLE = 10_000, 1_000, 1_000
IDLE_SECONDS = 35  # longer than the sleeper ever sleeps
IN_OUTBOX = Bound("SELECT count(*) FROM outbox", {}, False)


async def idle_percent():
    before = time.process_time()
    await asyncio.sleep(IDLE_SECONDS)
    return 100 * (time.process_time() - before) / IDLE_SECONDS


async def store(app, due):
    """Each person gets one daily reminder that is due then, and nine that are due a day later."""
    transaction = app.database.transaction()
    app.rights.set_open(transaction, "schedule", True)
    for number in range(STORED):
        user = str(1000 + number % PEOPLE)
        person = await app.people.meet(f"telegram:{user}", user)
        session = await app.sessions.open(person, Address("telegram", user))
        plan = Plan(Kind.REMINDER, Cron((f"{number % 60} 9 * * *",)), "daily", f"item {number}")
        at = due if number < DUE else due + 86400
        schedule = Schedule(0, person.id, session.id, State.ACTIVE, at, 0, plan, "telegram", user)
        app.scheduler.book.add(transaction, schedule)
    await transaction.commit()


async def measure(folder):
    telegram, model = StrictTelegram(), ScriptedModel()
    await telegram.start()
    await model.start()
    os.chdir(folder)  # where no `.env` can point it at a real service
    for name in [name for name in os.environ if name.upper().startswith("GREENROOM_")]:
        del os.environ[name]
    os.environ.update(
        GREENROOM_DATA_DIR=f"{folder}/data",
        GREENROOM_ACCESS="open",
        GREENROOM_ADMINS="telegram:1",
        GREENROOM_MODEL__BASE_URL=model.base_url,
        GREENROOM_MODEL__NAME="test-model",
        GREENROOM_TELEGRAM__TOKEN=telegram.token,
        GREENROOM_TELEGRAM__API_URL=telegram.url,
        GREENROOM_SANDBOX__BACKEND="off",
        GREENROOM_WEB__PORT="0",
    )
    ahead = 0
    async with running(load_settings(), clock=lambda: time.time() + ahead) as app:
        await store(app, time.time() + 3600)
    # A restart, so that nothing is cached.
    async with running(load_settings(), clock=lambda: time.time() + ahead) as app:
        await asyncio.sleep(2)
        print(f"Idle with {STORED:,} schedules: {await idle_percent():.3f}% CPU (target: under 1%)")
        ahead, began, cpu = 3600, time.perf_counter(), time.process_time()
        app.scheduler.wake()
        while (await app.database.fetch(IN_OUTBOX))[0][0] < DUE:
            await asyncio.sleep(0.005)
        print(
            f"{DUE:,} reminders in the outbox: {time.perf_counter() - began:.2f} s "
            f"(target: under 2 s), {time.process_time() - cpu:.2f} s of CPU"
        )
    await telegram.stop()
    await model.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        uvloop.run(measure(scratch))
    print(f"The fake Telegram shares the process. Load: {os.getloadavg()[0]:.1f}. {hardware()}.")
