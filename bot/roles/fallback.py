"""Going down a chain: trying again what may pass, and moving on from what fails."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from bot.budget.allowance import OverBudget
from bot.models.exchange import ContextOverflow, ModelError, Temporary
from bot.roles.link import Link, NoModel

log = logging.getLogger(__name__)

T = TypeVar("T")

WAITS = (0.5, 1, 2)  # before each further try of one model
SHORT_WAIT = 2  # worth waiting once, even if another model is free
LONGEST_WAIT = 120


class AllFailed(ModelError):
    """Its text has a line for each model."""


def in_order(links: Sequence[Link]) -> list[Link]:
    return sorted(links, key=lambda link: link.is_resting)


async def first_answer(
    links: Sequence[Link],
    attempt: Callable[[Link], Awaitable[T]],
    shorten: Callable[[], bool],
    failed: list[Link],
) -> T:
    """Adds to `failed` the models that were given up on."""
    due = dict.fromkeys(in_order(links), 0.0)
    tries = dict.fromkeys(links, 0)
    unfit: list[OverBudget | NoModel] = []
    while due:
        now = time.monotonic()
        waits = {link: max(at - now, link.not_before - now, 0) for link, at in due.items()}
        link = min(waits, key=waits.__getitem__)
        if waits[link] > LONGEST_WAIT:
            failed += [link for link in due if link not in failed]
            break
        if waits[link]:
            await asyncio.sleep(waits[link])
        try:
            answer = await attempt(link)
        except (OverBudget, NoModel) as error:  # a cheaper model, or another, may still serve
            unfit.append(error)
            del due[link]
        except ModelError as error:
            log.info("A model failed: %s", link.explain(error))
            if isinstance(error, ContextOverflow):
                # The caller would cut its history for good, which a stand-in is no reason for.
                if not any(one.is_resting or one in failed for one in links[: links.index(link)]):
                    raise
                if shorten():
                    continue
            wait = _wait_after(error, link, tries[link])
            tries[link] += 1
            if wait is not None and wait <= SHORT_WAIT and tries[link] == 1 and not link.is_resting:
                await asyncio.sleep(wait)
                continue
            link.give_up(error)
            if link not in failed:
                failed.append(link)
            if wait is None:
                del due[link]
            else:
                due[link] = time.monotonic() + wait
        else:
            link.recover()
            if link in failed:
                failed.remove(link)
            return answer
    if failed:
        raise AllFailed("\n".join(link.problem for link in failed))
    raise next((error for error in unfit if isinstance(error, OverBudget)), unfit[0])


def _wait_after(error: ModelError, link: Link, tries: int) -> float | None:
    """None if it is not worth another try."""
    if not isinstance(error, Temporary):
        return None
    if error.wait:
        link.not_before = time.monotonic() + min(error.wait, 3600)
    return max(WAITS[tries], error.wait or 0) if tries < len(WAITS) else None
