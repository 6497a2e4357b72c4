"""A run's progress, as server-sent events."""

import re
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Header
from fastapi.sse import EventSourceResponse, ServerSentEvent

from evalrepo.runs.run import Run
from evalrepo.web.api.replies import FAILURES, Failure
from evalrepo.web.api.routing import resource
from evalrepo.web.api.stored import stored_run
from evalrepo.web.jobs import Event, Job, verdict_event
from evalrepo.web.requests import Here

router = resource("runs")

# A stored run has other events than its job had, so an id from the one must not skip any of the other.
_STORED = "stored-"
# FastAPI would describe this route's failures as event streams.
_FAILURE = {"application/json": {"schema": {"$ref": f"#/components/schemas/{Failure.__name__}"}}}


def _origin(workspace: Here, run: str) -> Job | Run:
    """Found before the stream begins, while a refusal can still have a status."""
    return workspace.jobs.of_run(run) or stored_run(workspace, run)


@router.get(
    "/runs/{run}/events",
    response_class=EventSourceResponse,
    responses={status: {"content": _FAILURE, "description": words} for status, words in FAILURES.items()},
)
async def follow_run(
    origin: Annotated[Job | Run, Depends(_origin)], last_event_id: Annotated[str, Header()] = ""
) -> AsyncIterator[ServerSentEvent]:
    """`started`, `progress` and `verdict` events, up to `done`. A stored run gives its verdicts and `done`."""
    if isinstance(origin, Job):
        async for live in origin.stream(_seen(last_event_id, "")):
            yield live
        return
    events = [*map(verdict_event, origin.results), Event("done", {"run": origin.header.id, "error": None})]
    seen = _seen(last_event_id, _STORED)
    for number, event in enumerate(events[seen:], seen + 1):
        yield ServerSentEvent(data=event.data, event=event.name, id=f"{_STORED}{number}")


def _seen(last_event_id: str, prefix: str) -> int:
    return int(found[1]) if (found := re.fullmatch(prefix + "([0-9]{1,9})", last_event_id)) else 0
