"""One turn at a time in a conversation, in order. Conversations run side by side."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from bot.agent.approvals import Outcome
from bot.agent.entries import Ended, Retried
from bot.agent.opening import for_one_persona, open_turn
from bot.agent.stopping import Stopped, StopSwitch
from bot.agent.turn import Turn
from bot.chat.inbox import Item
from bot.chat.sessions import Conversation, Session
from bot.language import speaking, tr
from bot.locales.results import error_text
from bot.store.database import Transaction, despite_conflicts
from sandbox.errors import SandboxError

if TYPE_CHECKING:
    from bot.app import App

log = logging.getLogger(__name__)

EXPIRY_CHECK_SECONDS = 60


# A command's slow work, which takes the place of asking the model. It finishes the turn, or
# records a call for the gate.
Order = Callable[[Turn, Item], Awaitable[None]]


@dataclass
class Lane:
    """It has a task only while there is work. A turn that waits for a button has none."""

    conversation: Conversation
    order: Order | None
    items: list[Item] = field(default_factory=list)
    stop: StopSwitch = field(default_factory=StopSwitch)
    task: asyncio.Task[None] | None = None
    has_news: bool = False

    @property
    def waiting(self) -> list[Item]:
        return [item for item in self.items if not (item.conversation or item.closed)]


class Lanes:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._lanes: dict[int, Lane] = {}

    def put(self, conversation: Conversation, item: Item, order: Order | None = None) -> None:
        lane = self._lanes.get(conversation.id)
        if lane is None:
            lane = self._lanes[conversation.id] = Lane(conversation, order)
        lane.items.append(item)
        self._wake(lane)

    def waiting(self, conversation: Conversation) -> list[Item]:
        lane = self._lanes.get(conversation.id)
        return lane.waiting if lane else []

    def running(self, session: Session) -> list[Lane]:
        """Those with work in hand, or with messages that wait behind a prompt."""
        return [lane for lane in self._lanes.values() if lane.conversation.session is session]

    async def stop(self, session: Session, only: int | None = None) -> list[Item]:
        """End the session's turns, or `only` one conversation's, and those that wait behind them.

        Returns their messages.
        """
        lanes = [lane for lane in self.running(session) if only in (None, lane.conversation.id)]
        items = [item for lane in lanes for item in lane.items]
        for lane in lanes:
            lane.stop.pull()
            self._wake(lane)
        if lanes:
            await asyncio.wait([lane.task for lane in lanes if lane.task])
        return [item for item in items if item.closed]

    async def end(self, transaction: Transaction, session: Session) -> None:
        """Stop them, and withdraw their open prompts in `transaction`."""
        await self.stop(session)
        await self._app.approvals.withdraw_all(transaction, session)

    def pin(self, transaction: Transaction, conversation: Conversation) -> None:
        """It is about to be left. What it has yet to answer stays with it, even after a crash."""
        for item in self.waiting(conversation):
            item.pin(transaction, conversation.id)

    def wake_parked(self) -> None:
        """Let messages that wait behind a prompt look at it again."""
        for lane in self._lanes.values():
            if lane.waiting:
                self._wake(lane)

    async def keep_expiring(self) -> None:
        while True:
            await despite_conflicts(self._expire)
            await asyncio.sleep(min(EXPIRY_CHECK_SECONDS, self._app.approvals.hours * 3600))

    async def _expire(self) -> None:
        if overdue := await self._app.approvals.overdue():
            transaction = self._app.database.transaction()
            for approval in overdue:
                self._app.approvals.decide(transaction, approval, Outcome.EXPIRED, None)
            await transaction.commit()
            self.wake_parked()

    def _wake(self, lane: Lane) -> None:
        lane.has_news = True
        if lane.task is None:
            lane.task = self._app.tasks.spawn(self._drive(lane))

    async def _drive(self, lane: Lane) -> None:
        try:
            while lane.has_news:
                with speaking(lane.conversation.session.person.language):
                    try:
                        await despite_conflicts(partial(self._step, lane))
                    except Exception:
                        log.exception("A turn failed")
                        await self._give_up(lane)
                lane.items[:] = [item for item in lane.items if not item.closed]
        finally:
            lane.task, lane.stop = None, StopSwitch()
            if not lane.items:
                del self._lanes[lane.conversation.id]

    async def _step(self, lane: Lane) -> None:
        lane.has_news = False
        await _let_messages_gather(lane)
        turn = await self._new_turn(lane)
        try:
            if await self._is_parked(turn, lane):
                return
            with turn.activity:
                if not turn.history.in_turn:
                    await self._begin(turn, lane)
                if turn.history.in_turn:
                    await self._app.agent.run(turn)
            await self._app.summaries.consider(turn)
            lane.has_news |= bool(lane.waiting)
        except BaseException:
            self._app.journal.forget(lane.conversation.id)  # it may be ahead of the database
            raise

    async def _new_turn(self, lane: Lane) -> Turn:
        history = await self._app.journal.load(lane.conversation.id)
        return Turn(self._app, lane.conversation, history, lane.items, lane.stop)

    async def _is_parked(self, turn: Turn, lane: Lane) -> bool:
        """Whether a prompt is still open. One that lapsed ends its turn here."""
        approval = turn.history.approval and await self._app.approvals.find(turn.history.approval)
        if not approval:
            return False
        outcome = approval.outcome
        if outcome is None:
            if not await self._app.approvals.is_overtaken(approval, lane.waiting):
                await _stay_parked(turn, lane)
                return True
            outcome = Outcome.WITHDRAWN
            self._app.approvals.decide(turn.transaction, approval, outcome, None)
        if outcome in (Outcome.WITHDRAWN, Outcome.EXPIRED):
            turn.skip_calls(f"the request for approval was {outcome}. Words are not approval.")
            turn.record(Ended())
            await turn.commit()
        return False

    async def _begin(self, turn: Turn, lane: Lane) -> None:
        """Start a turn with all the messages that wait."""
        items = lane.waiting
        if not items:
            await turn.rest()
            return
        items, brief = await for_one_persona(turn, items)
        turn.take(items)
        spoken = [item for item in items if not item.retry]
        if lane.order:
            await _carry_out(lane.order, turn, items[0])
        elif spoken:
            await open_turn(turn, spoken, brief)
        else:
            await _retry(turn)

    async def _give_up(self, lane: Lane) -> None:
        """After a bug of ours: leave a history that still works, and block nothing."""
        turn = await self._new_turn(lane)
        turn.take(lane.waiting)
        turn.skip_calls("an internal error ended the turn.")
        await turn.finish(tr("Something went wrong on my side. Please try again."))


async def _carry_out(order: Order, turn: Turn, item: Item) -> None:
    try:
        await order(turn, item)
    except SandboxError as error:
        await turn.finish(error_text(error))
    except Stopped:
        await turn.rest()


async def _stay_parked(turn: Turn, lane: Lane) -> None:
    if dropped := [item for item in lane.waiting if lane.stop.pulled or item.retry]:
        turn.take(dropped)
        if not lane.stop.pulled:
            keys = tuple(item.message.key for item in dropped)
            await turn.say(tr("A request above waits for your answer."), minor=False, answers=keys)
        await turn.rest()


async def _retry(turn: Turn) -> None:
    if turn.history.messages and turn.history.messages[-1].role != "assistant":
        turn.record(Retried())
    else:
        await turn.finish(tr("There is nothing to retry."))


async def _let_messages_gather(lane: Lane) -> None:
    """Wait for the rest of an album, or for a person who floods to be within their rate."""
    while not any(item.conversation for item in lane.items):
        delay = max((item.not_before for item in lane.items), default=0) - time.monotonic()
        if delay <= 0:
            return
        try:
            await lane.stop.unless_pulled(asyncio.sleep(delay))
        except Stopped:
            return
        if not lane.items[-1].message.album:
            return
