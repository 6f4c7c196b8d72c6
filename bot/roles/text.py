"""One try at a reply from one model, within the budget."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from bot.budget.budget import Budget, Need
from bot.budget.estimate import byte_count, estimate, most_tokens
from bot.budget.price import Price
from bot.budget.spender import Spender
from bot.models.endpoint import Endpoint
from bot.models.exchange import ModelError, Reply, Request, Temporary, Usage
from bot.roles.link import Connected

LONGEST_REPLY = 128_000  # of a model that is given no limit
SHORTEST_USEFUL_REPLY = 200
# A limit that we bring in must not be above the provider's own default, which we cannot know.
MODEST_LIMIT = 4096
SMALL_LIMIT = 1024  # for a server that refuses even that
# These let a model write all it can by default, and reasoning needs the room.
ROOMY_LIMITS = {"openai": 16_384, "gemini": 16_384}

_ABOUT_THE_LIMIT = re.compile(r"max_\w*tokens|in the (completion|output)")


@dataclass
class TextCall:
    budget: Budget
    role: str
    request: Request
    spender: Spender
    on_text: Callable[[str], None] | None
    on_restart: Callable[[], None] | None
    _written: int = 0  # bytes
    _highest_limit: int = LONGEST_REPLY

    async def attempt(self, model: Connected, price: Price | None) -> Reply:
        endpoint, request, budget = model.endpoint, self.request, self.budget
        if self._written and self.on_restart:
            self.on_restart()
        self._written = 0
        sent = await estimate(request, endpoint, budget.ledger.counted)
        need = self._need(sent.tokens, endpoint)
        hold = await budget.reserve(self.spender, self.role, model.title, price, need)
        limit = hold.output_tokens
        if limit < need.most:
            request = replace(request, max_output_tokens=limit)
        try:
            reply = await model.client.complete(request, self._write)
        except BaseException as error:
            # A stream that broke off, or that we hung up on, was paid for too.
            paid = self._written or isinstance(error, asyncio.CancelledError)
            usage = Usage(sent.tokens, min(self._written, limit)) if paid else None
            budget.settle(hold, usage, estimated=True)
            if not (SMALL_LIMIT < limit < need.most and _refuses_the_limit(error)):
                raise
            self._highest_limit = SMALL_LIMIT
            return await self.attempt(model, price)
        if reply.usage and reply.usage.input_tokens > 0 and reply.usage.output_tokens >= 0:
            budget.settle(hold, reply.usage, estimated=False, fingerprint=sent.fingerprint)
        else:
            written = min(most_tokens(reply.message, endpoint), limit)
            budget.settle(hold, Usage(sent.tokens, written), estimated=True)
        return reply

    def _write(self, piece: str) -> None:
        self._written += byte_count(piece)
        if self.on_text:
            self.on_text(piece)

    def _need(self, input_tokens: int, endpoint: Endpoint) -> Need:
        if not endpoint.takes_output_cap:
            most = endpoint.max_output_tokens or LONGEST_REPLY
            return Need(input_tokens, most, most, most)
        limits = (self.request.max_output_tokens, endpoint.max_output_tokens)
        given = min(filter(None, limits), default=None)
        highest = given or ROOMY_LIMITS.get(endpoint.provider.id, MODEST_LIMIT)
        highest = min(highest, self._highest_limit)
        lowest = min(highest, SHORTEST_USEFUL_REPLY)
        return Need(input_tokens, given or LONGEST_REPLY, highest, lowest)


def _refuses_the_limit(error: BaseException) -> bool:
    refused = isinstance(error, ModelError) and not isinstance(error, Temporary)
    return refused and bool(_ABOUT_THE_LIMIT.search(str(error)))
