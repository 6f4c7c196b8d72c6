"""CPU to read a 2,000-token stream, against the official packages: python -m tests.bench.streams

The server is another process, so only the reader's CPU is counted. A paced stream arrives token
by token, as a real one does. The other arrives as fast as it can be read.
"""

import argparse
import asyncio
import itertools
import statistics
import sys
import time
from pathlib import Path

import anthropic
import openai
import uvloop
from aiohttp import web

from bot.http import new_client
from bot.models.clients import client_for
from bot.models.endpoint import Endpoint
from bot.models.exchange import Message, Request
from tests.fakes.model import FORMATS, say
from tests.rig.server import LoopbackServer

TOKENS = [f" word{number % 97}" for number in range(2000)]
TARGET = 0.5
PACES = {"paced": 0.0005, "at-once": 0}
ASKED = {"model": "m", "stream": True}
MESSAGES = [{"role": "user", "content": "hi"}]


async def serve():
    async def stream(request):
        format = next(one for one in FORMATS.values() if request.path.endswith(one.path))
        exchange = format(await request.json(), itertools.count())
        events = [event for token in TOKENS for event in exchange.text(token)]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for event in (*events, *exchange.answer(say(""))):
            await response.write(event)
            if pause := PACES[request.match_info["pace"]]:
                time.sleep(pause)  # the loop's timers are too coarse
        return response

    server = LoopbackServer()
    server.app.router.add_post("/{pace}/v1/{path:.*}", stream)
    await server.start()
    print(server.url, flush=True)
    await asyncio.to_thread(sys.stdin.read)


async def ours(client):
    pieces = []
    await client.complete(Request("", (), [Message("user", "hi")]), pieces.append)
    return pieces


# The packages' cheapest way: their raw events, without the helpers that build up a message.
async def official_chat(client):
    stream = await client.chat.completions.create(messages=MESSAGES, **ASKED)
    return [chunk.choices[0].delta.content or "" async for chunk in stream if chunk.choices]


async def official_responses(client):
    stream = await client.responses.create(input=MESSAGES, store=False, **ASKED)
    return [event.delta async for event in stream if event.type == "response.output_text.delta"]


async def official_messages(client):
    stream = await client.messages.create(messages=MESSAGES, max_tokens=4096, **ASKED)
    return [event.delta.text async for event in stream if event.type == "content_block_delta"]


OFFICIAL = {
    "chat": (openai.AsyncOpenAI, "/v1", official_chat),
    "responses": (openai.AsyncOpenAI, "/v1", official_responses),
    "messages": (anthropic.AsyncAnthropic, "", official_messages),
}


async def cpu_ms(reading):
    start = time.process_time()
    pieces = await reading
    spent = time.process_time() - start
    assert "".join(pieces) == "".join(TOKENS)
    return spent * 1000


async def compare(url, format, runs):
    package, path, official = OFFICIAL[format]
    async with new_client() as http, package(base_url=url + path, api_key="k") as theirs:
        client = client_for(Endpoint(f"{url}/v1", "m", format=format), http, Path())
        pairs = [
            (await cpu_ms(ours(client)), await cpu_ms(official(theirs))) for _ in range(runs + 1)
        ]
    return [statistics.median(side) for side in zip(*pairs[1:], strict=True)]  # the first warms up


async def main(runs):
    command = sys.executable, "-m", __spec__.name, "--serve"
    pipe = asyncio.subprocess.PIPE
    server = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
    print("| Format | Stream | Greenroom (ms) | Official (ms) | Ratio | Result |")
    print("|---" * 6 + "|")
    ratios = []
    try:
        url = (await server.stdout.readline()).decode().strip()
        for format, pace in itertools.product(FORMATS, PACES):
            mine, theirs = await compare(f"{url}/{pace}", format, runs)
            ratios.append(ratio := mine / theirs)
            result = "met" if ratio <= TARGET else "missed"
            print(f"| {format} | {pace} | {mine:.1f} | {theirs:.1f} | {ratio:.2f} | {result} |")
    finally:
        server.stdin.close()
        await server.wait()
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    sys.exit(uvloop.run(serve() if arguments.serve else main(arguments.runs)))
