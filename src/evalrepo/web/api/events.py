"""A run's progress, as server-sent events."""

from typing import Annotated

from fastapi import Header, Response

from evalrepo.web.api.routing import resource
from evalrepo.web.api.stored import stored_run
from evalrepo.web.jobs import Job, verdict_event
from evalrepo.web.streaming import Event, event_stream
from evalrepo.web.workspace import Here, Workspace

router = resource("runs")

_EVENT = {"type": "object", "properties": {field: {"type": "string"} for field in ("event", "id", "data")}}


@router.get(
    "/runs/{run}/events",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {"itemSchema": _EVENT}}}},
)
def follow_run(workspace: Here, run: str, last_event_id: Annotated[str, Header()] = "") -> Response:
    """`started`, `progress` and `verdict` events, up to `done`. A stored run gives its verdicts and `done`."""
    if (job := workspace.jobs.of_run(run)) and not _is_outdated(workspace, job, run):
        return event_stream(job.events, job.series, last_event_id)
    stored = stored_run(workspace, run)
    events = [*map(verdict_event, stored.results), Event("done", {"run": stored.header.id, "error": None})]
    return event_stream(events, stored.grading.occasion.id, last_event_id)


def _is_outdated(workspace: Workspace, job: Job, run_id: str) -> bool:
    """Whether the run was overridden, regraded, resumed or pruned since the job gave its verdicts."""
    if not job.finished.is_set() or (job.error and not job.done):
        return False
    store = workspace.store
    return store.outline(run_id).grading.occasion.id != job.grading_id if store.has(run_id) else not job.error
