"""An agent that answers each question rightly by chance, and its loopback server."""

import asyncio
import random
import socket
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from benchmarks import shops


class VaryingAgent:
    def __init__(self) -> None:
        self.become([], "")

    def become(self, chances: list[float], seed: str) -> None:
        """Start afresh, with each question's chance of a right answer."""
        self.chances, self.seed = chances, seed
        self.asked: Counter[int] = Counter()

    def answer(self, shop: int) -> str:
        self.asked[shop] += 1
        # Each ask has a seed of its own, so the order in which requests arrive changes nothing.
        right = random.Random(f"{self.seed}/{shop}/{self.asked[shop]}").random() < self.chances[shop]
        return shops.answer(shop if right else shop + 1)


@contextmanager
def serving(agent: VaryingAgent) -> Iterator[str]:
    """Serve the agent from a thread of this process, and give its URL."""

    async def reply(request: web.BaseRequest) -> web.Response:
        shop = int((await request.json())["id"].removeprefix("shop-"))
        return web.json_response({"answer": agent.answer(shop)})

    async def serve(listener: socket.socket) -> None:
        runner = web.ServerRunner(web.Server(reply, access_log=None))
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await asyncio.to_thread(done.wait)
        await runner.cleanup()

    done = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=asyncio.run, args=[serve(listener)])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            done.set()
            thread.join()
