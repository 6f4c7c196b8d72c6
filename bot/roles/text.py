"""One try at a reply from one model, within the budget."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from bot.budget.budget import Budget, Hold, Need
from bot.budget.estimate import Estimate, estimate, likely_tokens
from bot.budget.price import Price
from bot.budget.spender import Spender
from bot.models.endpoint import Endpoint
from bot.models.exchange import (
    ContextOverflow,
    Meter,
    ModelError,
    Refused,
    Reply,
    Request,
    Silent,
    Temporary,
    Usage,
)
from bot.roles.link import Connected

LONGEST_REPLY = 128_000  # of a model that is given no limit
SHORTEST_USEFUL_REPLY = 200
# A limit that we bring in must not be above the provider's own default, which we cannot know.
MODEST_LIMIT = 4096
SMALL_LIMIT = 1024  # for a server that refuses even that
# These let a model write all it can by default, and reasoning needs the room.
ROOMY_LIMITS = {"openai": 16_384, "gemini": 16_384}
UNSEEN_CHARACTERS_PER_TOKEN = 3  # of reasoning and arguments
ROOM_TO_REPLY = 512

_ABOUT_THE_LIMIT = re.compile(r"max_\w*tokens|in the (completion|output)")


@dataclass
class TextCall:
    budget: Budget
    role: str
    request: Request
    spender: Spender
    on_text: Callable[[str], None] | None
    on_restart: Callable[[], None] | None
    _shown: list[str] = field(default_factory=list)
    _highest_limit: int = LONGEST_REPLY

    async def attempt(self, model: Connected, price: Price | None) -> Reply:
        endpoint, request, budget = model.endpoint, self.request, self.budget
        if self._shown and self.on_restart:
            self.on_restart()
        self._shown.clear()
        sent = await estimate(request, endpoint, budget.ledger.counted)
        _require_fit(sent, endpoint)
        need = self._need(sent.most, endpoint)
        hold = await budget.reserve(self.spender, self.role, model.title, price, need)
        limit, meter = hold.output_tokens, Meter()
        if limit < need.most:
            request = replace(request, max_output_tokens=limit)
        try:
            return await model.client.complete(request, self._write, meter)
        except asyncio.CancelledError:
            meter.is_billed = True  # it may be at work without having said so
            raise
        except ModelError as error:
            meter.is_billed |= isinstance(error, Silent)
            if not (SMALL_LIMIT < limit < need.most and _refuses_the_limit(error)):
                raise
        finally:
            self._settle(hold, meter, sent, endpoint)
        self._highest_limit = SMALL_LIMIT
        return await self.attempt(model, price)

    def shorten(self) -> bool:
        """Leave out the older half of the turns, for this call only. False if there is one."""
        messages = self.request.messages
        turns = [place for place, message in enumerate(messages) if message.role == "user"]
        if len(turns) > 1:
            self.request = replace(self.request, messages=messages[turns[len(turns) // 2] :])
        return len(turns) > 1

    def _write(self, piece: str) -> None:
        self._shown.append(piece)
        if self.on_text:
            self.on_text(piece)

    def _settle(self, hold: Hold, meter: Meter, sent: Estimate, endpoint: Endpoint) -> None:
        usage = meter.usage
        if usage and usage.input_tokens > 0 and usage.output_tokens >= 0:
            # The count of a part would be too little to reserve for the whole.
            fingerprint = sent.fingerprint if meter.is_whole else None
            self.budget.settle(hold, usage, estimated=False, fingerprint=fingerprint)
        elif meter.is_billed:
            shown = "".join(self._shown)
            unseen = max(meter.characters - len(shown), 0) // UNSEEN_CHARACTERS_PER_TOKEN
            read = min(sent.likely(endpoint), sent.most)
            written = min(likely_tokens(shown) + unseen, hold.output_tokens)
            self.budget.settle(hold, Usage(read, written), estimated=True)
        else:
            self.budget.settle(hold, None, estimated=True)

    def _need(self, input_tokens: int, endpoint: Endpoint) -> Need:
        if not endpoint.takes_output_cap:
            most = endpoint.max_output_tokens or LONGEST_REPLY
            return Need(input_tokens, most, most, most)
        limits = (self.request.max_output_tokens, endpoint.max_output_tokens)
        given = min(filter(None, limits), default=0)
        given = given and max(given, endpoint.smallest_cap)
        highest = given or ROOMY_LIMITS.get(endpoint.provider.id, MODEST_LIMIT)
        highest = min(highest, self._highest_limit)
        lowest = min(highest, SHORTEST_USEFUL_REPLY)
        return Need(input_tokens, given or LONGEST_REPLY, highest, lowest)


def _require_fit(sent: Estimate, endpoint: Endpoint) -> None:
    """In place of the error that such a server never gives."""
    if (context := endpoint.context_tokens) and endpoint.may_cut_silently:
        room = context - min(ROOM_TO_REPLY, context // 8)
        if sent.most > room and (likely := sent.likely(endpoint)) > room:
            # If the persona and its tools fill it, no shorter conversation would help.
            raise (Refused if sent.likely_prefix > room else ContextOverflow)(
                f"About {likely:,} tokens are too many for {endpoint.label}, which reads "
                f"{context:,}. Raise that at the server, and in GREENROOM_MODEL__CONTEXT_TOKENS."
            )


def _refuses_the_limit(error: ModelError) -> bool:
    return not isinstance(error, Temporary) and bool(_ABOUT_THE_LIMIT.search(str(error)))
