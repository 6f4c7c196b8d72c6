"""The agent loop. It reads what to do next from the journal, so the same code starts a turn,
goes on after a button, and resumes after a crash."""

from dataclasses import dataclass

from bot.agent.entries import Dropped, Ended, Said
from bot.agent.gate import Gate
from bot.agent.model import next_reply, spender_of
from bot.agent.stopping import Stopped
from bot.agent.turn import Turn
from bot.budget.allowance import OverBudget
from bot.chat.markup import fenced
from bot.language import tr
from bot.locales.results import shell_text
from bot.models.exchange import ContextOverflow, Message, ModelError
from bot.roles.link import NoModel


@dataclass
class Agent:
    gate: Gate
    step_limit: int

    async def run(self, turn: Turn) -> None:
        """Returns when the turn is over, or waits for a button."""
        try:
            await self._loop(turn)
        except Stopped:
            await _stop(turn)
        except (OverBudget, ModelError) as error:
            if isinstance(error, ContextOverflow):
                turn.record(Dropped())
            await turn.finish(_excuse(error, turn))

    async def _loop(self, turn: Turn) -> None:
        history = turn.history
        while history.in_turn:
            if history.calls:
                await self.gate.advance(turn)
                if history.approval:
                    return
            elif history.ordered:
                await turn.finish(fenced(shell_text(history.messages[-1].text)), markdown=True)
            elif history.steps >= self.step_limit:
                await turn.finish(_out_of_steps(turn))
            else:
                await self._ask_model(turn)

    async def _ask_model(self, turn: Turn) -> None:
        if not turn.session.person.is_admitted:
            raise Stopped
        tools = await self.gate.registry.offered(turn)
        reply = await turn.stop.unless_pulled(next_reply(turn, tools))
        text = reply.message.text.strip()
        if reply.message.calls:
            turn.record(Said(reply.message))
            if text:
                await turn.say(text, markdown=True)
            if reply.cut_off:
                turn.skip_calls("your reply was cut off at the length limit. Make it shorter.")
        elif text:
            turn.record(Said(reply.message))
            if reply.cut_off:
                await turn.say(text, markdown=True)
                await turn.finish(tr("That reply hit the length limit. Say “continue” for more."))
            else:
                await turn.finish(text, markdown=True)
        else:
            await turn.finish(tr("The model gave an empty reply. Please try again."))


async def _stop(turn: Turn) -> None:
    """/stop itself tells the person."""
    turn.skip_calls("the person stopped the turn.")
    note = Message("assistant", "[The person stopped this turn.]")
    turn.record(Ended() if turn.history.ordered else Said(note))
    await turn.end_preview()
    await turn.rest()


def _out_of_steps(turn: Turn) -> str:
    if turn.run:
        return tr("It stopped after {n} steps.", n=turn.history.steps)
    return tr("I stopped after {n} steps. Say “continue” to go on.", n=turn.history.steps)


def _excuse(error: Exception, turn: Turn) -> str:
    """Nobody can write in a run's conversation, so it gets no advice on going on."""
    if isinstance(error, OverBudget) and not (turn.run or error.allowance.is_nearly_spent):
        return f"{error} {tr('A shorter message, or /new, needs less.')}"
    if isinstance(error, NoModel | OverBudget):
        return str(error)
    if isinstance(error, ContextOverflow) and not turn.run:
        return tr(
            "That is more than the model can read at once. I have left it out; send it as a file."
        )
    sorry = tr("The model did not answer, but your message is kept: send /retry to try again.")
    if turn.run:
        sorry = tr("The model did not answer.")
    return f"{sorry}\n{error}" if spender_of(turn).sees_causes else sorry
