"""What `app.memory` is. It is imported when somebody first needs it."""

from typing import TYPE_CHECKING

from bot.chat.people import Person
from bot.memory.knowledge import Knowledge
from bot.memory.personal import Personal
from bot.memory.search import Search
from bot.memory.shelves import Shelves

if TYPE_CHECKING:
    from bot.app import App


class Memories:
    def __init__(self, app: "App") -> None:
        self._app = app
        self.shelves = Shelves(app.database)
        self.search = Search(app, self.shelves)
        self.knowledge = Knowledge(app.database, self.shelves, self.search)

    async def of(self, person: Person) -> Personal:
        ids = await self._app.people.identities(person)
        return Personal(self._app.database, self.shelves, self.search, person.id, ids)
