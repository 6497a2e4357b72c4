"""An HTTP agent that only waits and answers. Raw asyncio keeps it from being the bottleneck."""

import asyncio
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from benchmarks.shops import answer

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


async def serve(delay: float) -> None:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                length = re.search(rb"(?i)content-length: *(\d+)", await reader.readuntil(b"\r\n\r\n"))
                shop = int(json.loads(await reader.readexactly(int(length[1])))["id"].removeprefix("shop-"))
                await asyncio.sleep(delay)
                body = json.dumps({"answer": answer(shop)})
                writer.write(HEAD % len(body) + body.encode())

    server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=2048)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/", flush=True)
    # Ends with its parent, however that ends.
    await asyncio.to_thread(sys.stdin.read)


@contextmanager
def loopback_agent(delay: float) -> Iterator[str]:
    """Start the agent in a process of its own, and give its URL."""
    command = [sys.executable, "-m", "benchmarks.loopback_agent", str(delay)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
