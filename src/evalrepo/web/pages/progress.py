"""Watch a job, agree to its cost, or stop it."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Response

from evalrepo.app.merge import MergeResult
from evalrepo.web.jobs import Job, event_stream
from evalrepo.web.pages.context import RequestContext
from evalrepo.web.workspace import Here

router = APIRouter(prefix="/jobs/{job_id}")


async def _job(workspace: Here, job_id: str) -> Job:
    return workspace.jobs.get(job_id)


@router.get("")
def watch(ctx: RequestContext, job_id: str) -> Response:
    if not ctx.workspace.jobs.find(job_id) and ctx.workspace.store.has(job_id):
        return ctx.go(ctx.link("runs", job_id))  # the server was restarted since
    job = ctx.workspace.jobs.get(job_id)
    if not job.finished.is_set() or job.error:
        stored = job.run_id and ctx.workspace.store.has(job.run_id)
        return ctx.show("progress.html", job=job, stored=stored)
    if isinstance(job.outcome, MergeResult):
        return ctx.show("merged.html", result=job.outcome)
    return ctx.go(job.outcome if isinstance(job.outcome, str) else ctx.link("runs", job.run_id or job.id))


@router.get("/events")
async def events(
    job: Annotated[Job, Depends(_job)], last_event_id: Annotated[str, Header()] = ""
) -> Response:
    return event_stream(job.events, job.series, last_event_id)


@router.post("/approve")
def approve(ctx: RequestContext, job: Annotated[Job, Depends(_job)]) -> Response:
    job.approve()
    return ctx.go(ctx.link("jobs", job.id))


@router.post("/stop")
def stop(ctx: RequestContext, job: Annotated[Job, Depends(_job)]) -> Response:
    job.cancel()
    return ctx.go(ctx.link("jobs", job.id))
