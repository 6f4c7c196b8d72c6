"""Where each inbox row goes: to the door, a button, a command or its conversation's lane.

One person's rows are routed in order. Routing never waits for a turn, so neither does /stop.
"""

import logging
import math
import time
from collections import deque
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from bot.agent import approvals
from bot.chat import door, typed_codes
from bot.chat.inbox import Item
from bot.chat.pacing import Throttle
from bot.chat.people import Person
from bot.chat.presses import answer_approval
from bot.chat.sessions import Session
from bot.chat.visit import Visit
from bot.commands import confirmations, dispatch, personas
from bot.language import speaking, tr
from bot.store.database import despite_conflicts

if TYPE_CHECKING:
    from bot.app import App

log = logging.getLogger(__name__)

ALBUM_SECONDS = 1  # nothing marks an album's last item
LONGEST_BACKLOG = 200


class Router:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._queues: dict[str, deque[Item]] = {}
        per_minute = app.settings.limits.messages_per_minute
        self._flood = Throttle(per_minute, 60) if per_minute else None
        self._warnings = Throttle(1, 60)

    def put(self, item: Item) -> None:
        if queue := self._queues.get(item.identity):
            queue.append(item)
        else:
            self._queues[item.identity] = deque([item])
            self._app.tasks.spawn(self._drain(item.identity))

    async def _drain(self, who: str) -> None:
        queue = self._queues[who]
        try:
            while queue:
                item = queue[0]
                sender = item.message.sender_name, item.message.language
                person = await self._app.people.meet(who, *sender)
                with speaking(person.language):
                    try:
                        await despite_conflicts(partial(self._route, item, person))
                    except Exception:
                        log.exception("A message could not be routed")
                        sorry = tr("Something went wrong on my side. Please try again.")
                        await self._visit(item, person).reply(sorry)
                queue.popleft()
        finally:
            del self._queues[who]

    def _visit(self, item: Item, person: Person) -> Visit:
        return Visit(item, person, self._app.outbox, self._app.database.transaction())

    async def _route(self, item: Item, person: Person) -> None:
        app = self._app
        if item.conversation:  # a turn that a restart cut short
            app.lanes.put(await app.sessions.conversation(item.conversation), item)
            return
        if item.is_run:
            conversation = await app.sessions.conversation(item.id)
            app.lanes.put(conversation, item, app.scheduler.turns.begin)
            return
        app.outbox.release(item.channel, item.message.chat)
        visit = self._visit(item, person)
        if await app.door.answer(visit):
            return
        try:
            await self._read_typed_code(item)
        except typed_codes.Unclear as hint:
            await visit.reply(str(hint))
            return
        if item.message.press:
            await self._press(visit, item.message.press.data)
            return
        session = await app.sessions.open(person, item.address)
        if command := dispatch.parse(item.message.text):
            await self._command(visit, session, *command)
        else:
            await self._message(visit, session)

    async def _read_typed_code(self, item: Item) -> None:
        limits = self._app.channels[item.channel].adapter.limits
        if limits.typed_codes and not (item.message.press or item.message.attachments):
            press = await typed_codes.as_press(self._app.database, item.address, item.message.text)
            if press:
                item.message = replace(item.message, press=press, message_id="")

    async def _press(self, visit: Visit, data: str) -> None:
        kind, _, rest = data.partition(":")
        choice, _, subject = rest.partition(":")
        if kind == approvals.BUTTON_KIND:
            await answer_approval(visit, choice, subject, self._app.approvals, self._app.lanes)
        elif kind == door.BUTTON_KIND:
            await self._app.door.press(visit, choice, subject)
        elif kind == confirmations.BUTTON_KIND:
            await dispatch.answer_confirmation(self._app, visit, choice, subject)
        elif kind == personas.BUTTON_KIND:
            await personas.press(self._app, visit, choice, subject)
        else:
            await visit.refuse_press(tr("This button is not valid."))

    async def _command(self, visit: Visit, session: Session, name: str, argument: str) -> None:
        stops_a_turn = name == "stop" and self._app.lanes.running(session)
        if not stops_a_turn and self._flood_delay(visit):
            await self._refuse_flood(visit)
        else:
            await dispatch.run(self._app, visit, session, name, argument)

    async def _message(self, visit: Visit, session: Session) -> None:
        app, item = self._app, visit.item
        app.standby.heard_from(visit.person)
        conversation = await app.sessions.current(session, item.message.thread)
        if item.joins:
            conversation = conversation._replace(id=item.joins)
        if len(app.lanes.waiting(conversation)) >= LONGEST_BACKLOG:
            await self._refuse_flood(visit)
            return
        delay = self._flood_delay(visit)
        if delay and self._warnings.allows(("waits", visit.person.id)):
            notice = tr("That is a lot at once. I will answer in {n} s.", n=math.ceil(delay))
            app.outbox.post(visit.transaction, item.address, notice)
            await visit.transaction.commit()
        if delay or item.message.album:
            item.not_before = time.monotonic() + max(delay, ALBUM_SECONDS)
        app.lanes.put(conversation, item)

    def _flood_delay(self, visit: Visit) -> float:
        if self._flood is None or visit.person.is_admin:
            return 0
        return self._flood.delay(visit.person.id)

    async def _refuse_flood(self, visit: Visit) -> None:
        if self._warnings.allows(("refused", visit.person.id)):
            await visit.reply(tr("Too many messages, so I am skipping some. Wait a minute."))
        else:
            await visit.end()
