"""Asking the `embedding` role for vectors: a query's at once, and memories' in the background."""

import asyncio
import contextlib
import itertools
import logging
import statistics
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from bot.budget.allowance import OverBudget
from bot.budget.spender import Spender
from bot.memory.index import Place
from bot.memory.shelves import Memory, Shelves
from bot.memory.vectors import Vector, Vectors, similarity
from bot.models.embeddings import embed
from bot.models.endpoint import Endpoint
from bot.models.exchange import ModelError, Temporary, Usage

if TYPE_CHECKING:
    from bot.app import App

log = logging.getLogger(__name__)

ROLE = "embedding"
TEXT_BYTES = 1200  # about what a model of 512 tokens reads, in English or Chinese
TOKENS_AROUND_TEXT = 4
BATCH = 10  # the most that some providers take
REST_SECONDS = 60
# Models differ in how alike they find unrelated texts, from 0 to 0.8. These measure it.
UNRELATED = ("Where did I leave my umbrella?", "Copper melts at 1,085 °C.", "She sings in a choir.")


class Refused(ModelError):
    """Trying the same texts again will not help."""


class Model(NamedTuple):
    name: str  # what its vectors are stored under
    floor: float  # the similarity of unrelated texts


class Meant(NamedTuple):
    model: Model
    vector: Vector

    def closeness(self, cosine: float) -> float:
        """0 for an unrelated text and 1 for the same one, whatever the model."""
        return (cosine - self.model.floor) / (1 - self.model.floor)


class Meaning:
    def __init__(self, app: "App", shelves: Shelves) -> None:
        self._app = app
        self._shelves = shelves
        self.vectors = Vectors(app.database)
        self._models: dict[str, Model] = {}  # by endpoint
        self._rests_until = 0.0
        self._filling: set[int] = set()

    async def of(self, query: str, spender: Spender, patience: float) -> Meant | None:
        """None if the model fails or is slow, and then for a while without asking it."""
        if time.monotonic() < self._rests_until:
            return None
        found: list[Meant] = []

        async def ask() -> None:
            try:
                # Nobody sees a failure here, so the admins must be told of it.
                found.extend(await self._embed([query], spender._replace(private=False)))
            except (OverBudget, Refused) as error:  # which need not hold for other people
                log.info("A search goes by words alone: %s", error)
            except ModelError:
                self._rests_until = time.monotonic() + REST_SECONDS

        # A late call is left to finish: cutting it off would stop a local model from loading.
        _, late = await asyncio.wait([self._app.tasks.spawn(ask())], timeout=patience)
        if late:
            self._rests_until = time.monotonic() + REST_SECONDS
        return found[0] if found else None

    def fill(self, shelf: int) -> None:
        if shelf not in self._filling:
            self._filling.add(shelf)
            self._app.tasks.spawn(self._fill(shelf))

    async def _fill(self, shelf: int) -> None:
        try:
            await self._make_missing(shelf)
        except (ModelError, OverBudget) as error:
            log.info("Some memories have no vector yet: %s", error)
            await asyncio.sleep(REST_SECONDS)
        finally:
            self._filling.discard(shelf)

    async def _make_missing(self, shelf: int) -> None:
        for newest in await self._shelves.newest([shelf], 1):
            spender = await self._payer(newest)
            passed = Place(shelf, 0)
            while True:
                model = await self._model(spender)
                last = max(passed, await self.vectors.last(shelf, model.name))
                if not (missing := await self._shelves.after(last, BATCH)):
                    return
                try:
                    await self._make_some(model, missing)
                except Refused:
                    passed = missing[-1].place
                    if not await self._shelves.after(passed, 1):
                        raise
                    await self._call(UNRELATED[:1], spender)  # raises if it refuses any text

    async def _make_some(self, model: Model, missing: Sequence[Memory]) -> None:
        _, by_one_author = next(itertools.groupby(missing, lambda memory: memory.author))
        with contextlib.suppress(Refused):
            await self._store(model, list(by_one_author))
            return
        # One text that the model refuses must not hold up all that come after it.
        for memory in missing[:-1]:
            with contextlib.suppress(Refused):
                await self._store(model, [memory])
        await self._store(model, missing[-1:])

    async def _store(self, model: Model, memories: Sequence[Memory]) -> None:
        found = await self._embed([m.searched for m in memories], await self._payer(memories[0]))
        if found[0].model.name != model.name:
            raise ModelError("Another model stood in.")
        transaction = self._app.database.transaction()
        for memory, meant in zip(memories, found, strict=True):
            self.vectors.add(transaction, memory, model.name, meant.vector)
        await transaction.commit()

    async def _payer(self, memory: Memory) -> Spender:
        person = await self._app.people.by_id(memory.author)
        assert person is not None
        return Spender(person, "")

    async def _model(self, spender: Spender) -> Model:
        endpoint = await self._app.roles.current(ROLE, spender.person)
        if endpoint and endpoint.label in self._models:
            return self._models[endpoint.label]
        label, vectors = await self._call(UNRELATED, spender)
        pairs = itertools.starmap(similarity, itertools.combinations(vectors, 2))
        floor = min(max(statistics.fmean(pairs), 0), 0.95)
        self._models[label] = Model(f"{label} {len(vectors[0])}", floor)
        return self._models[label]

    async def _embed(self, texts: Sequence[str], spender: Spender) -> list[Meant]:
        label, vectors = await self._call(texts, spender)
        name = f"{label} {len(vectors[0])}"
        if label in self._models and self._models[label].name != name:
            del self._models[label]  # the server has another model under that name now
        model = await self._model(spender) if label not in self._models else self._models[label]
        if model.name != name:
            raise ModelError("The embedding model changed during a call.")
        return [Meant(model, vector) for vector in vectors]

    async def _call(self, texts: Sequence[str], spender: Spender) -> tuple[str, list[list[float]]]:
        cut = [text.encode(errors="replace")[:TEXT_BYTES] for text in texts]
        worst = Usage(sum(len(text) + TOKENS_AROUND_TEXT for text in cut), 0)
        inputs = [text.decode(errors="ignore") for text in cut]
        errors: list[ModelError] = []

        async def work(endpoint: Endpoint) -> tuple[tuple[str, list[list[float]]], Usage | None]:
            try:
                vectors, usage = await embed(endpoint, self._app.http, inputs)
            except ModelError as error:
                errors.append(error)
                raise
            return (endpoint.label, vectors), usage

        try:
            return await self._app.roles.call(ROLE, spender, worst, work)
        except ModelError as error:
            if errors and not any(isinstance(each, Temporary) for each in errors):
                raise Refused(str(error)) from error
            raise
