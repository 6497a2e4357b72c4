"""Server-sent events, out of chunks that may split a character or a line end."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from evalrepo.agents.protocol import AgentFailure
from evalrepo.agents.response import decode


class Event(NamedTuple):
    name: str
    data: str
    whole: bool = True  # False when the stream ended before the blank line


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    # Split as bytes: text would also split at U+2028, which JSON may hold.
    held: list[bytes] = []
    after_cr = False
    for chunk in filter(None, chunks):
        for piece in (chunk.removeprefix(b"\n") if after_cr else chunk).splitlines(keepends=True):
            held.append(piece)
            if piece.endswith((b"\r", b"\n")):
                yield b"".join(held).rstrip(b"\r\n")
                held.clear()
        after_cr = chunk.endswith(b"\r")
    if held:
        yield b"".join(held)


def read_events(chunks: Iterable[bytes]) -> Iterator[Event]:
    name = ""
    data: list[str] = []
    for line in _lines(chunks):
        key, _, value = decode(line).partition(":")
        if key == "data":
            data.append(value.removeprefix(" "))
        elif key == "event":
            name = value.strip()
        elif not line:
            if name or data:
                yield Event(name or "message", "\n".join(data))
            name, data = "", []
    if name or data:
        yield Event(name or "message", "\n".join(data), whole=False)


def cut_off(how: str) -> AgentFailure:
    return AgentFailure(f"the stream was cut off {how}", retry=True)
