"""Whatever goes wrong, a message is answered once."""

import asyncio
import time

from tests.fakes.model import pause, say
from tests.room import eventually


async def answered_once(mei, bot, model):
    await mei.hears("ping")
    await bot.settled()
    assert mei.count("ping") == len(model.requests) == 1


async def test_a_redelivery_is_dropped_even_after_a_restart(mei, bot, model):
    said = mei.says("ping")
    await bot.settled()

    mei.redeliver(said)
    await bot.settled()
    await bot.start()
    await mei.asks("/status", "You:")
    await bot.settled()
    mei.redeliver(said)

    await bot.settled()
    assert mei.count("ping") == len(model.requests) == 1


async def test_a_rate_limit_is_waited_out(mei, platform, bot, model):
    calls, began = platform.send_calls, time.monotonic()
    platform.rate_limit()

    mei.says("ping")

    await answered_once(mei, bot, model)
    assert platform.send_calls == calls + 2
    assert time.monotonic() - began > 0.9 or not platform.names_a_wait


async def test_a_dropped_send_is_repeated(mei, platform, bot, model):
    calls = platform.send_calls
    platform.drop_send()

    mei.says("ping")

    await answered_once(mei, bot, model)
    assert platform.send_calls >= calls + 2


async def test_a_dropped_connection_loses_nothing(mei, platform, bot, model):
    await platform.drop_receiving()

    mei.says("ping")

    await answered_once(mei, bot, model)


async def test_a_stalled_poll_and_a_stalled_send_are_given_up(mei, platform, bot, model):
    platform.configure(timeout=0.5, **platform.short_polls)
    await bot.start()
    await platform.stall_receiving()
    platform.stall_send()
    calls = platform.send_calls

    await mei.asks("ping", "ping")

    assert platform.send_calls >= calls + 2 and len(model.requests) == 1


async def test_kill_9_between_receipt_and_reply(platform, bot, room, model):
    """Slack sends no event for what is written while the bot is away, so that is backfill."""
    await bot.spawn()
    mei, wen = await platform.joins("Mei"), await platform.joins("Wen")
    await bot.settled()
    model.will(pause(asyncio.Event(), say("Never.")))
    mei.says("received")
    await eventually(lambda: model.in_flight and platform.is_idle)

    await bot.kill()
    wen.says("written meanwhile")
    await bot.start()

    await mei.hears("received")
    await wen.hears("written meanwhile")
    await bot.settled()
    assert len(mei.transcript) == len(wen.transcript) == 2
