"""Finding a model's price: the operator's own, or the list price, which is kept for a day."""

import asyncio
import logging
import math
import sys
import time

import msgspec
from sqlalchemy import bindparam, delete, select

from bot.budget.price import FREE, Price, Rates, from_dollars
from bot.models.endpoint import Endpoint
from bot.roles.settings import MEDIA_ROLES, PricedModel
from bot.store.database import Database
from bot.store.statements import Statement, insert_new
from bot.store.tables.models import LIST_PRICE
from bot.tasks import Tasks

log = logging.getLogger(__name__)

FRESH_SECONDS = 24 * 3600
AFTER_A_FAILURE_SECONDS = 300
LOOK_UP_SECONDS = 30

_IS_IT = LIST_PRICE.c.model == bindparam("model")
_FIND = Statement(select(LIST_PRICE).where(_IS_IT))
_FORGET = Statement(delete(LIST_PRICE).where(_IS_IT))
_KEEP = Statement(insert_new(LIST_PRICE))

_decode = msgspec.json.Decoder(Price | None).decode

Key = tuple[str, str, str]  # the arguments of price_list


class Prices:
    def __init__(self, database: Database, tasks: Tasks) -> None:
        self._database = database
        self._tasks = tasks
        self._known: dict[Key, Price | None] = {}
        self._fresh_until: dict[Key, float] = {}
        self._look_ups: dict[Key, asyncio.Task[None]] = {}

    async def of(self, settings: PricedModel, endpoint: Endpoint, role: str) -> Price | None:
        """Only a model's first call ever waits for the list."""
        if settings.input_price is not None:
            return _written(settings)
        provider = endpoint.provider
        if provider.local or endpoint.owner_only:
            return FREE
        if not provider.price_id and not endpoint.base_url.startswith("https://"):
            return None
        server = provider.price_id or endpoint.base_url
        key = (server, endpoint.name, role if role in MEDIA_ROLES else "chat")
        if key not in self._known:
            await self._recall(key)
        if self._fresh_until.get(key, 0) < time.time():
            self._fresh_until[key] = math.inf
            self._look_ups[key] = self._tasks.spawn(self._look_up(key))
        if key not in self._known:
            await asyncio.wait([self._look_ups[key]])
        return self._known.get(key)

    async def _recall(self, key: Key) -> None:
        if row := await self._database.fetch_one(_FIND(model=" ".join(key))):
            self._known[key] = _decode(row["price"])
            self._fresh_until[key] = row["at"] + FRESH_SECONDS

    async def _look_up(self, key: Key) -> None:
        try:
            listed = await _run_price_list(key)
            self._known[key] = _decode(listed)
        except (OSError, ValueError) as error:
            log.warning("The price of %s could not be looked up: %r", key[1], error)
            self._known.setdefault(key, None)
            self._fresh_until[key] = time.time() + AFTER_A_FAILURE_SECONDS
            return
        self._fresh_until[key] = time.time() + FRESH_SECONDS
        model = " ".join(key)
        kept = _KEEP(model=model, price=listed.decode(), at=time.time())
        await self._database.write(_FORGET(model=model), kept)


async def _run_price_list(key: Key) -> bytes:
    # -P keeps a folder called `bot` in the current folder from being imported.
    command = (sys.executable, "-P", "-m", "bot.budget.price_list", *key)
    process = await asyncio.create_subprocess_exec(
        *command, stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE
    )
    try:
        async with asyncio.timeout(LOOK_UP_SECONDS):
            return (await process.communicate())[0]
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


def _written(model: PricedModel) -> Price:
    prices = (model.input_price, model.output_price, model.cached_price, model.cache_write_price)
    usual = model.input_price or 0
    return (Rates(*(from_dollars(usual if price is None else price) for price in prices)),)
