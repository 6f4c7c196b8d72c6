"""Which models serve a role, in order: the settings, led by what an admin chose in a chat."""

import contextlib
import os

from sqlalchemy import bindparam, delete, select

from bot.errors import StartupError
from bot.roles.link import Link, Wiring
from bot.roles.settings import KNOWN_ROLES, MEDIA_ROLES
from bot.settings import Settings, load_settings
from bot.settings.sources import TOML_NAME
from bot.store.database import Database, Transaction
from bot.store.statements import Statement, insert_new
from bot.store.tables.models import ROLE_CHOICE

_CHOICES = Statement(select(ROLE_CHOICE))
_FORGET = Statement(delete(ROLE_CHOICE).where(ROLE_CHOICE.c.role == bindparam("role")))
_CHOOSE = Statement(insert_new(ROLE_CHOICE))

_FALLS_BACK_TO = {"code": "worker", "text": "worker"}  # and any other text role to chat


class Chains:
    def __init__(self, settings: Settings, wiring: Wiring) -> None:
        self._settings = settings
        self._wiring = wiring
        self._written = settings.chains
        self._chosen: dict[str, str] = {}
        self._links: dict[str, Link] = {}
        self._own: dict[str, list[Link]] = {}  # by role; made from the three above
        self._file = str(settings.data_dir / TOML_NAME)
        self._file_changed = self._last_change()

    @property
    def roles(self) -> list[str]:
        return list(dict.fromkeys((*KNOWN_ROLES, *self._written)))

    async def load(self, database: Database) -> None:
        """A choice lapses once the operator changes the models that it was made among."""
        for row in await database.fetch(_CHOICES()):
            role, model = row["role"], row["model"]
            if role in self.roles and row["basis"] == self._basis(role, model):
                self._chosen[role] = model
            else:
                await database.write(_FORGET(role=role))
        self._own.clear()

    def choose(self, transaction: Transaction, role: str, link: Link | None) -> None:
        """None goes back to the settings."""
        transaction.add(_FORGET(role=role))
        transaction.then(lambda: self._chosen.pop(role, None))
        if link:
            model = link.reference
            transaction.add(_CHOOSE(role=role, model=model, basis=self._basis(role, model)))
            transaction.then(lambda: self._chosen.update({role: model}))
            transaction.then(lambda: self._links.update({model: link}))
        transaction.then(self._own.clear)

    def own(self, role: str) -> list[Link]:
        if role not in self._own:
            self._own[role] = self._chain(role)
        return self._own[role]

    def _chain(self, role: str) -> list[Link]:
        references = self._written.get(role, ())
        if chosen := self._chosen.get(role):
            references = (chosen, *(other for other in references if other != chosen))
        chain: list[Link] = []
        for reference in references:
            if reference not in self._links and (link := self.link(reference, role)):
                self._links[reference] = link
            link = self._links.get(reference)
            # One model can have two names, as `default` and `default/qwen3`.
            if link and all(link.settings != earlier.settings for earlier in chain):
                chain.append(link)
        return chain

    def serving(self, role: str) -> list[Link]:
        """For an unset `vision` these are chat's, of which only those that see will do."""
        links = self.own(role)
        if links or role == "chat" or role in MEDIA_ROLES:
            return links
        return self.serving(_FALLS_BACK_TO.get(role, "chat"))

    def link(self, reference: str, role: str = "") -> Link | None:
        """None if it names no model. One that is in no chain is not kept."""
        settings = self._settings.model_called(reference)
        if settings is None:
            return None
        sees = role == "vision" or reference in self._written.get("vision", ())
        if (sees or reference == self._chosen.get("vision")) and settings.vision is None:
            settings = settings.model_copy(update={"vision": True})
        known = self._links.get(reference)
        same = known and known.settings == settings
        return known if same else Link(reference, settings, self._wiring)

    def notice_new_keys(self) -> None:
        """So that `greenroom set-key` and `greenroom setup` need no restart."""
        changed, self._file_changed = self._file_changed, self._last_change()
        if changed == self._file_changed:
            return
        with contextlib.suppress(StartupError):  # it is being edited
            self._settings = load_settings()
            for secret in self._settings.secrets():
                self._wiring.secrets.add(secret)
            self._links = {name: self.link(name) or old for name, old in self._links.items()}
            self._own.clear()

    def _last_change(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self._file)  # noqa: PTH116 (it is on every call's path)
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def _basis(self, role: str, chosen: str) -> str:
        models = map(self._settings.model_called, (chosen, *self._written.get(role, ())[:1]))
        return str([model and (model.provider, model.base_url, model.name) for model in models])
