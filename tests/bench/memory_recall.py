"""Recall@5 of the product's search, on model-labelled questions.

python -m tests.bench.memory_recall [--python PYTHON_WITH_SENTENCE_TRANSFORMERS]
"""

import argparse
import asyncio
import contextlib
import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import uvloop
from sqlalchemy import func, select

from bot.app import running
from bot.budget.spender import Spender
from bot.chat.people import OPERATOR
from bot.memory import search as product
from bot.settings import load_settings
from bot.store.statements import Statement
from bot.store.tables.memory import VECTOR
from tests.fakes.embeddings import EmbeddingServer
from tests.fakes.model import ScriptedModel

MODELS = ("all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2")
KINDS = {"=": "Shared words", "~": "Paraphrase", "x": "Other language"}
VECTORS = Statement(select(func.count(VECTOR.c.slot)))


class Question(NamedTuple):
    text: str
    kind: str
    answer: str | None
    held_out: bool

    @property
    def language(self):
        return "Chinese" if re.search("[一-鿿]", self.text) else "English"


def labelled():
    """The memories and the questions."""
    memories, questions = [], []
    _, *topics = Path(__file__).with_name("memory_questions.txt").read_text("utf-8").split("\n\n")
    for number, topic in enumerate(topics):
        for place, line in enumerate(topic.splitlines()):
            kind, _, text = line.partition(" ")
            if kind == "!":
                questions.append(Question(text, kind, None, place % 2 == 1))
            elif kind in KINDS:
                questions.append(Question(text, kind, memories[-1], number % 2 == 1))
            else:
                memories.append(line)
    return memories, questions


@contextlib.asynccontextmanager
async def bot(**settings):
    """The service in an empty folder, with none of the developer's settings and no channel."""
    model = ScriptedModel()
    await model.start()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in [name for name in os.environ if name.upper().startswith("GREENROOM_")]:
            del os.environ[name]
        settings |= {"data_dir": folder, "sandbox__backend": "off"}
        settings |= {"model__base_url": model.base_url, "model__name": "unused"}
        os.environ.update({f"GREENROOM_{name.upper()}": value for name, value in settings.items()})
        async with running(load_settings(), only=()) as app:
            yield app
    await model.stop()


@contextlib.asynccontextmanager
async def served(python, model):
    """Gives the settings that name it."""
    command = python, "-m", "tests.bench.memory_server", f"sentence-transformers/{model}"
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
    try:
        server = EmbeddingServer()
        server.url = (await process.stdout.readline()).decode().strip()
        assert server.url, f"{model} could not be served"
        yield server.settings(model)
    finally:
        process.stdin.close()
        await process.wait()


async def answers(app, memories, questions):
    """For each question: the five that a search finds, and those that are recalled unasked."""
    person = await app.people.meet(OPERATOR, "Mei")
    mine, transaction = await app.memory.of(person), app.database.transaction()
    for text in memories:
        await mine.add(transaction, text)
    await transaction.commit()
    while app.roles.has("embedding") and (await app.database.fetch_one(VECTORS()))[0] < len(
        memories
    ):
        await asyncio.sleep(0.2)

    async def found(question, unasked):
        search = mine.search.find(
            [mine.ids], question.text, Spender(person, ""), 5, unasked=unasked
        )
        return [memory.text for memory in (await search)[0]]

    return {q: (await found(q, False), await found(q, True)) for q in questions}


def row(name, language, results):
    def share(questions, unasked=False):
        right = sum(q.answer in results[q][unasked] for q in questions)
        return f"{right / len(questions):.0%} ({right}/{len(questions)})"

    every = [q for q in results if q.language == language]
    asked, idle = [q for q in every if q.answer], [q for q in every if not q.answer]
    cells = [share(asked), *(share([q for q in asked if q.kind == kind]) for kind in KINDS)]
    noise = f"{sum(bool(results[q][True]) for q in idle)}/{len(idle)}"
    return f"| {' | '.join([name, language, *cells, share(asked, unasked=True), noise])} |"


async def main(python, parts):
    product.PATIENCE = product.PATIENCE_UNASKED = 60  # so that load cannot change the figures
    memories, questions = labelled()
    questions = [q for q in questions if ("tuning", "held-out")[q.held_out] in parts]
    async with bot() as app:
        results = {"None": await answers(app, memories, questions)}
    for model in MODELS if python else ():
        async with served(python, model) as settings, bot(**settings) as app:
            results[model] = await answers(app, memories, questions)
    headings = ["Embeddings", "Question in", "Recall@5", *KINDS.values(), "Unasked", "Noise"]
    for part in parts:
        print(f"\n{part}, over {len(memories)} memories:\n")
        print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
        for name, found in results.items():
            its = {q: each for q, each in found.items() if q.held_out == (part == "held-out")}
            print(row(name, "English", its), row(name, "Chinese", its), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", help="also measure with embeddings, served by this Python")
    parser.add_argument("--tuning", action="store_true", help="leave out the held-out questions")
    arguments = parser.parse_args()
    uvloop.run(main(arguments.python, ["tuning"] if arguments.tuning else ["held-out", "tuning"]))
