"""Everybody who has scanned. Logins work whether or not the channel is running."""

import asyncio
from collections.abc import Mapping

import msgspec

from adapters.wechat.personal.account import BINDING, PROGRESS, Account, Binding, Progress, encode
from adapters.wechat.personal.chat import UNCONFIRMED, Chat
from adapters.wechat.personal.login import Login
from adapters.wechat.personal.settings import PersonalSettings
from bot.channel import Held, Host, LoginDialog

_NAMED_IN_HEALTH = 3


class BoundAccounts:
    """Implements `bot.channel.Accounts`. The key is the person's id, which a rebind keeps."""

    def __init__(self, settings: PersonalSettings, host: Host) -> None:
        self._settings = settings
        self._host = host
        self._chats: dict[str, Chat] = {}
        self._changing = asyncio.Lock()
        self._loaded = self._running = False

    async def run(self) -> None:
        await self._load()
        try:
            async with self._changing:
                self._running = True
                for chat in self._chats.values():
                    chat.account.start()
            self._report()
            await asyncio.Event().wait()
        finally:
            self._running = False
            await asyncio.gather(*(chat.close() for chat in self._chats.values()))

    async def chat(self, user: str) -> Chat:
        await self._load()
        if user not in self._chats:
            raise Held("That person's WeChat is not connected.")
        return self._chats[user]

    async def login(self, dialog: LoginDialog) -> None:
        await self._load()
        binding = await Login(self._settings, self._host.http, dialog).run()
        # WeChat has ended any earlier binding by now, so it is too late to cancel.
        await asyncio.shield(self._bind(binding, dialog))

    async def status(self) -> Mapping[str, str | None]:
        await self._load()
        return {
            user: chat.account.problem or (UNCONFIRMED if chat.account.unconfirmed else None)
            for user, chat in self._chats.items()
        }

    async def logout(self, sender: str) -> None:
        await self._load()
        async with self._changing:
            if account := await self._remove(sender):
                await account.quotes.erase()
                await self._host.accept([], {BINDING + sender: None, PROGRESS + sender: None})
        self._report()

    async def forget(self, sender: str) -> None:
        await self._load()
        if chat := self._chats.get(sender):
            await chat.account.quotes.erase()

    async def _bind(self, binding: Binding, dialog: LoginDialog) -> None:
        user = binding.user
        await dialog.confirmed(user)
        async with self._changing:
            old = await self._remove(user)
            # The old cursor and context token would leave the new login deaf.
            progress = Progress(quotes=old.quotes.count if old else 0)
            state = {BINDING + user: encode(binding), PROGRESS + user: encode(progress)}
            await self._host.accept([], state)
            self._add(binding, progress)
        self._report()

    async def _load(self) -> None:
        if self._loaded:
            return
        bindings, progress = await self._host.stored(BINDING), await self._host.stored(PROGRESS)
        if not self._loaded:  # another caller may have finished first
            self._loaded = True
            for stored in bindings.values():
                binding = msgspec.json.decode(stored, type=Binding)
                self._add(
                    binding, msgspec.json.decode(progress[PROGRESS + binding.user], type=Progress)
                )

    def _add(self, binding: Binding, progress: Progress) -> None:
        account = Account(self._settings, self._host, binding, progress, self._report)
        self._chats[binding.user] = Chat(account)
        if self._running:
            account.start()

    async def _remove(self, user: str) -> Account | None:
        if (chat := self._chats.pop(user, None)) is None:
            return None
        # A send that is still under way must not store this binding again as a stale one.
        chat.account.retired = True
        await chat.close()
        return chat.account

    def _report(self) -> None:
        if not self._running:
            return
        accounts = [chat.account for chat in self._chats.values()]
        problems = [f"{each.user}: {each.problem}" for each in accounts if each.problem]
        note = f"{len(accounts) - len(problems)} of {len(accounts)} accounts connected"
        if not accounts:
            note = "no account yet; /wechat login adds one"
        elif any(account.unconfirmed for account in accounts):
            note += f". {UNCONFIRMED}; see /wechat status"
        self._host.report(" · ".join(problems[:_NAMED_IN_HEALTH]) or None, note)
