"""One stretch of work in a conversation: from a message or a press, to an answer or a prompt."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from bot.agent.entries import Brief, Ended, Entry, Returned, ScheduledRun
from bot.agent.history import History
from bot.agent.stopping import StopSwitch
from bot.channel import Button, Speaker
from bot.chat.activity import Activity
from bot.chat.inbox import Item
from bot.chat.sessions import Address, Conversation
from bot.language import tr
from personas.loader import Persona
from sandbox.manager import Sandbox

if TYPE_CHECKING:
    from bot.app import App

INTERRUPTED = "Interrupted, outcome unknown. Check what happened before trying it again."


class Turn:
    """Journal entries and messages gather in one transaction until the next `commit`."""

    def __init__(
        self,
        app: "App",
        conversation: Conversation,
        history: History,
        items: Sequence[Item],
        stop: StopSwitch,
    ) -> None:
        """`items` is the lane's own list, which grows while the turn runs."""
        self.app = app
        self.conversation = conversation
        self.session = conversation.session
        self.history = history
        self.outbox = outbox = app.outbox
        self.stop = stop
        self.transaction = outbox.database.transaction()
        self._items = items
        self._personas: dict[Brief, Persona] = {}
        self._fresh: list[Item] = []  # taken since the last commit
        self.activity = Activity(
            outbox,
            conversation.address,
            self._heading,
            history.preview,
            self._remember_preview,
            lambda: self.run is None,
        )

    @property
    def persona(self) -> Persona:
        """Looked up once, so that an edit or a switch cannot change the prefix between steps."""
        brief = self.history.brief
        if brief not in self._personas:
            cast = self.app.casting.for_turn(self.session, brief.persona, as_guest=brief.as_guest)
            self._personas[brief] = cast
        return self._personas[brief]

    @property
    def is_personal(self) -> bool:
        """Whether only this person will see the outcome, so that their own data may be used."""
        return self.session.private and not (self.run and self.run.is_shared)

    @property
    def run(self) -> ScheduledRun | None:
        """Set if a schedule started it. Nobody is waiting, so only its answer is posted."""
        return self.history.brief.run

    @property
    def audience(self) -> Address:
        """Where its answer and its files go. Prompts and failures go to the conversation."""
        return self.run.to if self.run else self.conversation.address

    @property
    def now(self) -> datetime:
        return datetime.fromtimestamp(self.app.clock(), self.app.zone_of(self.session.person))

    @property
    def sandbox(self) -> Sandbox:
        return self.app.sandboxes.session(str(self.session.id))

    def take(self, items: Sequence[Item]) -> None:
        """This turn answers them."""
        self._fresh += items

    def record(self, entry: Entry) -> None:
        self.history.append(self.transaction, entry)

    def skip_calls(self, reason: str) -> None:
        """Every call needs a result, or providers refuse the history from then on."""
        while self.history.calls:
            verdict = "Left as it is" if self.history.follow_ups else "Not run"
            self.record(Returned(INTERRUPTED if self.history.started else f"{verdict}: {reason}"))

    async def say(
        self, text: str, *, markdown: bool = False, minor: bool = True, **ending: Any
    ) -> None:
        """Add a lasting message, in place of the preview if there is one."""
        replaces = await self.end_preview()
        if not self.run:
            self._post(text, markdown=markdown, minor=minor, replaces=replaces, **ending)

    async def commit(self) -> None:
        fresh, self._fresh = self._fresh, []
        for item in fresh:
            item.take(self.transaction, self.conversation.id)
        await self.transaction.commit()

    async def finish(self, text: str, *, markdown: bool = False) -> None:
        """The last entry, the answer and the closing of its inbox rows are one commit."""
        history, answers = self.history, _keys(self._taken())
        is_answered = bool(history.messages) and not history.in_turn
        if history.in_turn:
            self.record(Ended())
        if self.run:
            # The model's own words, as `text` may be a remark on them.
            answer, failure = (history.messages[-1].text.strip(), "") if is_answered else ("", text)
            speaker = self._heading()["speaker"]
            await self.app.scheduler.turns.end(
                self, answer, failure, speaker=speaker, answers=answers
            )
        else:
            await self.say(text, markdown=markdown, minor=False, answers=answers)
        await self._close()

    def ask(self, prompt: str, buttons: tuple[Button, ...]) -> int:
        """Add a prompt, which `rest` commits. Returns its outbox row."""
        if self.run:
            prompt = f"{tr('⏰ Schedule {n} asks:', n=self.run.schedule)}\n\n{prompt}"
        return self._post(prompt, markdown=True, buttons=buttons, answers=_keys(self._items))

    async def end_preview(self) -> str:
        """Returns the id of the message that shows it, if any."""
        preview = await self.activity.hand_over()
        if preview:
            self.history.set_preview(self.transaction, "")
        return preview

    async def rest(self) -> None:
        """Commit. Nothing more is owed until the person acts."""
        if self.run and self.stop.pulled and not self.history.in_turn:
            await self.app.scheduler.turns.end(self, "", "")
        await self._close()

    async def _close(self) -> None:
        for item in self._taken():
            item.close(self.transaction)
        self._fresh = []
        await self.transaction.commit()

    def _post(self, text: str, **options: Any) -> int:
        to = self.conversation.address
        return self.outbox.post(self.transaction, to, text, **self._heading(), **options)

    def _taken(self) -> list[Item]:
        return [item for item in self._items if item.conversation] + self._fresh

    def _heading(self) -> dict[str, Any]:
        persona = self.persona
        return {"reply_to": self._reply_to(), "speaker": Speaker(persona.name, persona.avatar)}

    def _reply_to(self) -> str:
        """In a group, a reply shows whose message it answers."""
        if self.session.private or not (taken := self._taken()):
            return ""
        last = taken[-1].message
        return last.message_id if last.chat == self.session.chat else ""

    async def _remember_preview(self, message_id: str) -> None:
        transaction = self.outbox.database.transaction()
        self.history.set_preview(transaction, message_id)
        await transaction.commit()


def _keys(items: Sequence[Item]) -> tuple[str, ...]:
    return tuple(item.message.key for item in items)
