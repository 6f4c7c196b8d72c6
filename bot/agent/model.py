"""Asking the model for a turn's next step: within the budget, and again if the fault passes."""

import asyncio
import itertools
import logging
from collections.abc import Sequence

from aiohttp import ClientSession

from bot.agent.budget import Budget
from bot.agent.prompt import system_prompt
from bot.agent.turn import Turn
from bot.models.chat_completions import ChatCompletions
from bot.models.discovery import Endpoint, find_model
from bot.models.exchange import ContextOverflow, Reply, Request, Temporary, Usage
from bot.models.settings import ModelSettings
from bot.secrets import Secrets
from bot.tasks import backoff
from bot.tools.tool import Tool
from personas.loader import Persona

log = logging.getLogger(__name__)

RETRIES = 3
LONGEST_WAIT = 120
LONGEST_HISTORY = 400_000  # bytes; about 100,000 tokens
BYTES_PER_TOKEN = 3  # English has about four, so estimates lean high
TOOL_BYTES = 400


class NoModel(Exception):
    pass


class Model:
    def __init__(
        self, settings: ModelSettings, http: ClientSession, budget: Budget, secrets: Secrets
    ) -> None:
        self.endpoint: Endpoint | None = None
        self._settings = settings
        self._http = http
        self._budget = budget
        self._secrets = secrets
        self._client: ChatCompletions | None = None

    async def connect(self) -> tuple[Endpoint, ChatCompletions]:
        """Until a model is found every call looks again, so starting Ollama needs no restart."""
        if not (self.endpoint and self._client):
            endpoint = await find_model(self._settings, self._http)
            if endpoint is None:
                raise NoModel
            self._secrets.add(endpoint.api_key)
            self.endpoint, self._client = endpoint, ChatCompletions(endpoint, self._http)
        return self.endpoint, self._client

    async def reply(self, turn: Turn, persona: Persona, tools: Sequence[Tool]) -> Reply:
        if turn.history.size > LONGEST_HISTORY:
            turn.history.shorten(turn.transaction)
        waits = itertools.islice(backoff(), RETRIES)
        while True:
            try:
                return await self._attempt(turn, persona, tools)
            except ContextOverflow:
                if not turn.history.shorten(turn.transaction):
                    raise
            except Temporary as error:
                wait = next(waits, None)
                if wait is None or (error.wait or 0) > LONGEST_WAIT:
                    raise
                log.info("The model will be asked again: %s", error)
                await asyncio.sleep(max(wait, error.wait or 0))

    async def _attempt(self, turn: Turn, persona: Persona, tools: Sequence[Tool]) -> Reply:
        endpoint, client = await self.connect()
        system = system_prompt(persona, bool(tools))
        sent = (turn.history.size + len(system) + TOOL_BYTES * len(tools)) // BYTES_PER_TOKEN
        allowance = await self._budget.today(turn.session.person)
        activity = turn.activity
        activity.erase()
        with allowance.reserve(sent) as longest:
            request = Request(system, [t.schema for t in tools], turn.history.messages, longest)
            usage = None
            try:
                reply = await client.complete(request, activity.write)
                written = reply.message.text + "".join(c.arguments for c in reply.message.calls)
                usage = reply.usage or _estimate(sent, written)
                return reply
            except asyncio.CancelledError:
                usage = _estimate(sent, activity.text)
                raise
            finally:
                # A stream that broke off was paid for too.
                if usage or activity.text:
                    usage = usage or _estimate(sent, activity.text)
                    allowance.spend(turn.transaction, persona.id, endpoint.name, usage)


def _estimate(input_tokens: int, written: str) -> Usage:
    return Usage(input_tokens, len(written.encode()) // BYTES_PER_TOKEN)
