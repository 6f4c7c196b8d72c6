"""The one entry for every call to a model."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from bot.budget.budget import Budget, Need
from bot.budget.price import Price
from bot.budget.prices import Prices
from bot.budget.spender import Spender
from bot.chat.alerts import Alerts
from bot.chat.pacing import Throttle
from bot.chat.people import OPERATOR, Person
from bot.language import tr
from bot.models.endpoint import Endpoint
from bot.models.exchange import Estimate, Message, ModelError, Reply, Request, Silent, Usage
from bot.roles.chains import Chains
from bot.roles.fallback import AllFailed, first_answer, in_order
from bot.roles.link import Connected, Link, NoModel, Wiring
from bot.roles.text import TextCall
from bot.settings import Settings

log = logging.getLogger(__name__)

T = TypeVar("T")

ALERT_SECONDS = 900


class Roles:
    """Its calls raise OverBudget, or a ModelError: NoModel, ContextOverflow or AllFailed."""

    def __init__(self, settings: Settings, wiring: Wiring, budget: Budget, alerts: Alerts) -> None:
        self.chains = Chains(settings, wiring)
        self._owners = settings.owners | {OPERATOR}
        self._budget = budget
        self._alerts = alerts
        self._tasks = alerts.outbox.tasks
        self._prices = Prices(alerts.outbox.database, self._tasks)
        self._alerted = Throttle(1, ALERT_SECONDS)

    async def recover(self) -> None:
        """Before the first call."""
        await self._budget.recover()
        await self.chains.load(self._alerts.outbox.database)

    async def connect(self) -> list[str]:
        """Find every chain's models. Returns what is wrong, for the operator."""
        links = {link for role in self.chains.roles for link in self.chains.own(role)}
        return sorted(filter(None, await asyncio.gather(*map(_problem_with, links))))

    def has(self, role: str) -> bool:
        """Whether a model is set for it, or for a role that it falls back to."""
        links = self.chains.serving(role)
        if role == "vision" and not self.chains.own(role):
            return any(link.connected and link.connected.endpoint.vision for link in links)
        return bool(links)

    async def current(self, role: str, person: Person) -> Endpoint | None:
        """The model that this person's next call goes to, with `vision` and `context_tokens`."""
        for link in in_order(self.chains.serving(role)):
            try:
                return (await self._fit(link, role, person)).endpoint
            except ModelError:
                continue
        return None

    async def complete(
        self,
        role: str,
        request: Request,
        spender: Spender,
        *,
        on_text: Callable[[str], None] | None = None,
        on_restart: Callable[[], None] | None = None,
    ) -> Reply:
        """`on_restart` takes back all that `on_text` was given, before another try."""
        call = TextCall(self._budget, role, request, spender, on_text, on_restart)
        return await self._serve(role, spender, call.attempt, call.shorten)

    async def call(
        self,
        role: str,
        spender: Spender,
        worst: Usage,
        work: Callable[[Endpoint], Awaitable[tuple[T, Usage | None]]],
    ) -> T:
        """For all but text. `work` makes one try, and raises a ModelError if that fails.

        `worst` is reserved, and is charged if `work` gives no usage, times out or is cancelled.
        """
        need = Need(worst.input_tokens, *[worst.output_tokens] * 3)

        async def attempt(model: Connected, price: Price | None) -> T:
            hold = await self._budget.reserve(spender, role, model.title, price, need)
            try:
                result, usage = await work(model.endpoint)
            except BaseException as error:
                is_free = isinstance(error, ModelError) and not isinstance(error, Silent)
                self._budget.settle(hold, None if is_free else worst, estimated=True)
                raise
            estimated = usage is None or isinstance(usage, Estimate)
            self._budget.settle(hold, usage or worst, estimated=estimated)
            return result

        return await self._serve(role, spender, attempt)

    async def try_out(self, link: Link, role: str, spender: Spender) -> None:
        """One tiny call to a text model that is in no chain yet."""
        request = Request("", (), [Message("user", "Say OK.")], max_output_tokens=256)
        model = await self._fit(link, role, spender.person)
        price = await self._prices.of(link.settings, model.endpoint, role)
        await TextCall(self._budget, role, request, spender, None, None).attempt(model, price)

    async def _serve(
        self,
        role: str,
        spender: Spender,
        call: Callable[[Connected, Price | None], Awaitable[T]],
        shorten: Callable[[], bool] = lambda: False,
    ) -> T:
        async def attempt(link: Link) -> T:
            model = await self._fit(link, role, spender.person)
            return await call(model, await self._prices.of(link.settings, model.endpoint, role))

        self.chains.notice_new_keys()
        links = self.chains.serving(role)
        if not links:
            raise _unset(role)
        failed: list[Link] = []
        try:
            answer = await first_answer(links, attempt, shorten, failed)
        except AllFailed as error:
            log.warning("No model answered for the %s role: %s", role, error)
            if not spender.sees_causes:
                self._alert(f"No model answered for the {role} role.", failed, "all")
            raise
        if failed:
            self._alert(f"Another model stands in for the {role} role.", failed, "some")
        return answer

    async def _fit(self, link: Link, role: str, person: Person) -> Connected:
        model = await link.connect()
        if role == "vision" and not model.endpoint.vision:
            raise _unset(role)
        if model.endpoint.owner_only and not await self._is_owner(person):
            raise NoModel(
                tr(
                    "The model is the operator's own subscription, and serves nobody else. The "
                    "operator can add another to the role, or name themselves in GREENROOM_OWNERS."
                )
            )
        return model

    async def _is_owner(self, person: Person) -> bool:
        people = self._alerts.people
        linked = [await people.by_id(one) for one in await people.identities(person)]
        return any(one and one.identity in self._owners for one in linked)

    def _alert(self, heading: str, failed: Sequence[Link], kind: str) -> None:
        news = [link.problem for link in failed if self._alerted.allows((link.reference, kind))]
        if news:
            self._tasks.spawn(self._alerts.tell_admins("\n".join([heading, *news])))


def _unset(role: str) -> NoModel:
    return NoModel(
        tr(
            "No model has the {role} role. The operator sets one in {setting}.",
            role=role,
            setting=f"GREENROOM_ROLES__{role.upper()}",
        )
    )


async def _problem_with(link: Link) -> str:
    try:
        await link.connect()
    except ModelError as error:
        return link.explain(error)
    return ""
