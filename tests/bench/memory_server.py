"""Serves a sentence-transformers model at /v1/embeddings, prints its address, ends with its input.

It needs only aiohttp, psutil and sentence-transformers, so it can have its own environment.
"""

import asyncio
import sys

from sentence_transformers import SentenceTransformer

from tests.fakes.embeddings import EmbeddingServer


async def main(name):
    model = SentenceTransformer(name, device="cpu")
    model.encode(["The first call is slow."])
    server = EmbeddingServer(lambda texts: model.encode(texts).tolist())
    await server.start()
    print(server.url, flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await server.stop()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
