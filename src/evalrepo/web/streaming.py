"""Send events to a client, as server-sent events that it can take up where it left off."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event

_POLL_SECONDS = 0.05
_KEEP_ALIVE_SECONDS = 15
_AT_ONCE = 500


@dataclass(frozen=True)
class Event:
    name: str  # started, progress, verdict, confirm or done
    data: dict[str, Any]


def event_stream(events: Sequence[Event], series: str, last_event_id: str) -> EventSourceResponse:
    """Up to `done`; `events` may grow until then. Ids begin with `series`, and another series' id skips nothing.

    A route that yields would be shorter, but FastAPI then logs a traceback when a client hangs up.
    """
    seen = re.fullmatch(re.escape(series) + "-([0-9]{1,9})", last_event_id)
    chunks = _chunks(events, series, int(seen[1]) if seen else 0)
    return EventSourceResponse(chunks, headers={"X-Accel-Buffering": "no"})


async def _chunks(events: Sequence[Event], series: str, sent: int) -> AsyncIterator[bytes]:
    last_sent = time.monotonic()
    while not (events and events[-1].name == "done" and sent >= len(events)):
        fresh = events[sent : sent + _AT_ONCE]
        if fresh or time.monotonic() - last_sent > _KEEP_ALIVE_SECONDS:
            chunk = b"".join(
                format_sse_event(data_str=json.dumps(each.data), event=each.name, id=f"{series}-{number}")
                for number, each in enumerate(fresh, sent + 1)
            )
            yield chunk or KEEPALIVE_COMMENT
            sent, last_sent = sent + len(fresh), time.monotonic()
        await asyncio.sleep(0 if fresh else _POLL_SECONDS)
