"""Runs: start, list, read and stop."""

from typing import Annotated, Any

from fastapi import Header, Query, Response
from pydantic import BaseModel, Field

from evalrepo.app.run import plan_run
from evalrepo.errors import Conflict, problem_data
from evalrepo.names import PRODUCTION
from evalrepo.runs.report import ReportedOutline, reported_outline
from evalrepo.web.api.launching import launch_plan
from evalrepo.web.api.paging import Page, Paged
from evalrepo.web.api.parameters import Env, Name
from evalrepo.web.api.replies import Reply, ShownProblem, as_response
from evalrepo.web.api.routing import resource
from evalrepo.web.api.run_request import RunRequest
from evalrepo.web.api.stored import PagedReport, reported, running_job, stored_run
from evalrepo.web.jobs import Job
from evalrepo.web.workspace import Here, Workspace

router = resource("runs")


class Progress(BaseModel):
    """It counts attempts."""

    done: int
    total: int


class RunState(BaseModel):
    id: str
    status: str = Field(description="`running`, or a stored run's status.")
    environment: str | None
    progress: Progress | None = Field(description="Null once it has ended.")


class Running(Reply):
    run: RunState


class Started(Running):
    warnings: list[ShownProblem]


class RunList(Paged):
    runs: list[ReportedOutline]
    running: list[RunState] = Field(description="Those that this server is making. They are on every page.")


@router.post("/runs", response_model=Started, status_code=202)
def start_run(
    workspace: Here,
    response: Response,
    body: RunRequest | None = None,
    env: Env = PRODUCTION,
    idempotency_key: Annotated[Name | None, Header(description="A repeat gives the same run.")] = None,
) -> Any:
    body = body or RunRequest()
    plan = plan_run(workspace.fork(), body.for_app(env))
    run_id = launch_plan(workspace, plan, env, idempotency_key, yes=body.yes)
    return accepted(workspace, response, run_id) | {"warnings": [*map(problem_data, plan.warnings)]}


@router.get("/runs", response_model=RunList)
def list_runs(
    workspace: Here,
    page: Page,
    env: Annotated[Name | None, Query(description="Only that environment's runs.")] = None,
) -> Any:
    """Newest first."""
    running = [_state(job) for job in workspace.jobs.going_on() if job.run_id and env in (None, job.env)]
    outlines = workspace.outlines(env)
    if env and env != PRODUCTION and not outlines:  # the runs of a deleted environment stay
        workspace.source(env)  # refuses an unknown one
    return {"runs": [*map(reported_outline, page.of(outlines))], "running": running, **page.extent(outlines)}


@router.get("/runs/{run}", response_model=PagedReport | Running)
def read_run(
    workspace: Here,
    run: str,
    page: Page,
    grading: Annotated[int | None, Query(ge=1, description="An earlier grading; the first is 1.")] = None,
    question: Annotated[Name | None, Query(description="Only the result of `EVALUATION/QUESTION`.")] = None,
) -> Response:
    """Its progress while it is going on, and then its report."""
    if job := running_job(workspace, run):
        return as_response(Running(run=_state(job)))
    stored = stored_run(workspace, run, grading)
    return reported(stored, page, stored.result(question) if question else None)


@router.post("/runs/{run}/stop", response_model=Running, status_code=202)
def stop_run(workspace: Here, run: str) -> Any:
    """The answers so far are stored, as an interrupted run."""
    if job := running_job(workspace, run):
        job.cancel()
        return {"run": _state(job)}
    raise Conflict(f"run {stored_run(workspace, run).header.id} has ended already")


def accepted(workspace: Workspace, response: Response, run_id: str) -> dict[str, Any]:
    response.headers["Location"] = f"/api/runs/{run_id}"
    if job := running_job(workspace, run_id):
        return {"run": _state(job)}
    run = stored_run(workspace, run_id)
    return {
        "run": RunState(
            id=run_id, status=run.grading.status, environment=run.header.environment, progress=None
        )
    }


def _state(job: Job) -> RunState:
    progress = Progress(done=job.done, total=job.total)
    return RunState(id=job.run_id or job.id, status="running", environment=job.env, progress=progress)
