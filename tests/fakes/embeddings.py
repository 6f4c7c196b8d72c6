"""An OpenAI-style /embeddings server. By default, texts are alike if they name the same topics."""

import asyncio
import random

from aiohttp import web

from tests.rig.server import LoopbackServer

KEY = "sk-embed-0123456789abcdef"
MOST_INPUTS = 10
TOPICS = (
    ("car", "skoda", "vehicle", "汽车"),
    ("penicillin", "antibiotic"),
    ("leave", "holiday", "vacation"),
)


def by_topic(texts, dimensions=256):
    def vector(text):
        topics = [topic[0] for topic in TOPICS if any(word in text.lower() for word in topic)]
        sources = [random.Random(seed) for seed in (*topics * 3, text)]
        return [sum(source.gauss() for source in sources) for _ in range(dimensions)]

    return list(map(vector, texts))


class EmbeddingServer(LoopbackServer):
    def __init__(self, encode=by_topic):
        super().__init__()
        self.encode = encode
        self.answered = []  # (model, text)
        self.requests = 0
        self.status = 200
        self.refused_word = None
        self.awake = asyncio.Event()
        self.awake.set()
        self.app.router.add_post("/v1/embeddings", self._embed)

    def settings(self, model="small"):
        return {
            "models__embedder__base_url": f"{self.url}/v1",
            "models__embedder__name": model,
            "models__embedder__api_key": KEY,
            "roles__embedding": "embedder",
        }

    async def _embed(self, request):
        body = await request.json()
        texts = body["input"]
        self.requests += 1
        await self.awake.wait()
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return _error(401, "Incorrect API key")
        if self.status != 200:
            return _error(self.status, "Out of order")
        if not 0 < len(texts) <= MOST_INPUTS or not all(texts):
            return _error(400, f"input must be 1 to {MOST_INPUTS} texts, none of them empty")
        if self.refused_word and any(self.refused_word in text for text in texts):
            return _error(400, "The input did not pass inspection")
        self.answered += [(body["model"], text) for text in texts]
        data = [{"index": n, "embedding": vector} for n, vector in enumerate(self.encode(texts))]
        tokens = sum(len(text) // 4 + 1 for text in texts)
        # Only `index` tells which text a vector is for.
        return web.json_response({"data": data[::-1], "usage": {"prompt_tokens": tokens}})


def _error(status, message):
    return web.json_response({"error": {"message": message}}, status=status)
