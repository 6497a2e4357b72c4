"""Watch a job, agree to its cost, or stop it."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Response

from evalrepo.versions.merge import Promotion
from evalrepo.web.jobs import Job
from evalrepo.web.pages.visit import Visit
from evalrepo.web.requests import Here
from evalrepo.web.streaming import event_stream

router = APIRouter(prefix="/jobs/{job_id}")


async def _job(workspace: Here, job_id: str) -> Job:
    return workspace.jobs.get(job_id)


@router.get("")
def watch(visit: Visit, job_id: str) -> Response:
    if not visit.workspace.jobs.find(job_id) and visit.workspace.store.has(job_id):
        return visit.go(visit.link("runs", job_id))  # the server was restarted since
    job = visit.workspace.jobs.get(job_id)
    if not job.finished.is_set() or job.error:
        stored = job.run_id and visit.workspace.store.has(job.run_id)
        return visit.show("progress.html", job=job, stored=stored)
    if isinstance(job.outcome, Promotion):
        return visit.show("merged.html", promotion=job.outcome)
    return visit.go(job.outcome if isinstance(job.outcome, str) else visit.link("runs", job.run_id or job.id))


@router.get("/events")
async def events(
    job: Annotated[Job, Depends(_job)], last_event_id: Annotated[str, Header()] = ""
) -> Response:
    return event_stream(job.events, job.series, last_event_id)


@router.post("/approve")
def approve(visit: Visit, job: Annotated[Job, Depends(_job)]) -> Response:
    job.approve()
    return visit.go(visit.link("jobs", job.id))


@router.post("/stop")
def stop(visit: Visit, job: Annotated[Job, Depends(_job)]) -> Response:
    job.stop()
    return visit.go(visit.link("jobs", job.id))
