"""One person's binding: its poll, and what must outlive a restart."""

import asyncio
import logging
import time
from collections.abc import Callable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from adapters.wechat.personal import content, wire
from adapters.wechat.personal.api import SCAN_AGAIN, Api, NoAnswer, Stale
from adapters.wechat.personal.quotes import Quotes
from adapters.wechat.personal.settings import PersonalSettings
from bot.channel import ChannelError, Host, Incoming, TryAgain

log = logging.getLogger(__name__)

BINDING, PROGRESS = "binding:", "progress:"
_RECENT = 8
_FAILURES_BEFORE_A_REST, _REST = 3, 15  # the rest is so many ordinary pauses
_SHORTEST_EMPTY_POLL, _LONGEST_POLL = 0.2, 120
_FAREWELL_SECONDS = 1


class Binding(Struct, frozen=True):
    user: str
    token: str
    url: str
    stale: bool = False


class Progress(Struct, frozen=True, array_like=True):
    cursor: str = ""
    context: str = ""  # the token of the person's newest message, which every send must echo
    written: int = 0  # when they wrote it, in milliseconds
    recent: tuple[str, ...] = ()  # fingerprints
    quotes: int = 0


def encode(record: Binding | Progress) -> str:
    return msgspec.json.encode(record).decode()


class Account:
    def __init__(
        self,
        settings: PersonalSettings,
        host: Host,
        binding: Binding,
        progress: Progress,
        on_change: Callable[[], None],
    ) -> None:
        host.hide(binding.token)
        self.user = binding.user
        self.binding = binding
        self.progress = progress
        self.api = Api(settings, host.http, binding.url, binding.token)
        self.quotes = Quotes(host, self.user, progress.quotes)
        self.problem = SCAN_AGAIN if binding.stale else None
        self.unconfirmed = False  # whether WeChat took the last send without giving it an id
        self.refusals = 0  # of sends, since the person wrote or one went through
        self.retired = False  # logged out, or replaced by a newer login
        self.on_change = on_change
        self._settings = settings
        self._host = host
        self._poll_seconds = settings.poll_seconds
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        if not self.binding.stale and self._task is None:
            self._task = asyncio.create_task(self._run())

    async def stop(self) -> None:
        task, self._task = self._task, None
        if task:
            task.cancel()
            await asyncio.wait([task])

    async def mark_stale(self) -> None:
        if self.binding.stale or self.retired:
            return
        self.binding = replace(self.binding, stale=True)
        self._report(SCAN_AGAIN)
        # Before the commit, as a second alert after a crash is better than none.
        await self._host.alert(
            f"The WeChat login of wechat:{self.user} has ended. They have to scan again: "
            "send /wechat login, or run `greenroom wechat login`."
        )
        if not self.retired:
            await self._host.accept([], {BINDING + self.user: encode(self.binding)})

    async def _run(self) -> None:
        try:
            await self._notify("start", self._settings.timeout)
            await self._keep_polling()
        finally:
            if self.quotes.unsaved:
                await self._commit([], self.progress)
            if not self.binding.stale:
                await self._notify("stop", _FAREWELL_SECONDS)

    async def _notify(self, event: str, timeout: float) -> None:
        try:
            await self.api.post(f"msg/notify{event}", {}, timeout)
        except ChannelError as error:
            log.debug("WeChat was not told of the %s: %s", event, error)

    async def _keep_polling(self) -> None:
        failures = 0
        while not (self.binding.stale or self.retired):
            try:
                await self._poll()
            except NoAnswer as error:
                if (failures := failures + 1) > 1:  # a single one is just an empty poll
                    self._report(str(error))
            except Stale:
                await self.mark_stale()
            except Exception as error:
                expected = isinstance(error, ChannelError)
                if not expected:
                    log.exception("WeChat's messages could not be stored, and will be fetched anew")
                self._report(str(error) if expected else "messages cannot be stored; see the log")
                rest = (failures := failures + 1) >= _FAILURES_BEFORE_A_REST
                await asyncio.sleep(self._settings.retry_seconds * (_REST if rest else 1))
            else:
                failures = 0
                self._report(None)

    def _report(self, problem: str | None) -> None:
        problem = SCAN_AGAIN if self.binding.stale else problem
        if problem != self.problem:
            self.problem = problem
            self.on_change()

    async def _poll(self) -> None:
        began = time.monotonic()
        request = {"get_updates_buf": self.progress.cursor}
        patience = self._poll_seconds + self._settings.timeout
        updates = wire.read(await self.api.post("getupdates", request, patience), wire.Updates)
        if updates is None:
            raise TryAgain("WeChat's answer to a poll could not be read.")
        if updates.longpolling_timeout_ms > 0:
            self._poll_seconds = min(updates.longpolling_timeout_ms / 1000, _LONGEST_POLL)
        await self._take(updates)
        if not updates.msgs:
            await asyncio.sleep(max(0, began + _SHORTEST_EMPTY_POLL - time.monotonic()))

    async def _take(self, updates: wire.Updates) -> None:
        batch, recent = [], self.progress.recent
        for message in filter(None, map(self._from_the_person, updates.msgs)):
            if (mark := content.fingerprint(message)) not in recent:
                recent = (*recent, mark)[-_RECENT:]
                self._reopen(message)
                sends = self._settings.sends_per_message
                batch.append(await content.read(message, mark, self.quotes, sends))
        cursor = updates.get_updates_buf or self.progress.cursor
        if batch or self.quotes.unsaved or cursor != self.progress.cursor:
            await self._commit(batch, replace(self.progress, cursor=cursor, recent=recent))

    def _from_the_person(self, raw: object) -> wire.Message | None:
        message = wire.read(raw, wire.Message)
        if message is None:
            log.warning("WeChat sent a message that could not be read")
        elif message.from_user_id == self.user and message.message_type == wire.FROM_PERSON:
            return None if message.group_id else message
        return None

    def _reopen(self, message: wire.Message) -> None:
        """Ahead of the commit, as the bot may send the moment that it is made."""
        self.refusals = 0
        written = message.create_time_ms or self.progress.written
        if message.context_token and written >= self.progress.written:
            self.progress = replace(self.progress, context=message.context_token, written=written)

    async def _commit(self, batch: list[Incoming], progress: Progress) -> None:
        progress = replace(progress, quotes=self.quotes.count)
        state = self.quotes.unsaved | {PROGRESS + self.user: encode(progress)}
        await self._host.accept(batch, state)
        self.progress = progress
        self.quotes.saved(state)
