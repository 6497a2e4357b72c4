"""Runs: start, list, read, stop and follow."""

from typing import Annotated, Any, Literal

from fastapi import Header, Query, Response
from pydantic import BaseModel, Field

from evalrepo import limits
from evalrepo.app import run as app
from evalrepo.errors import Conflict, problem_data
from evalrepo.evaluations.evaluation import QuestionStatus
from evalrepo.formats.suite import Suite
from evalrepo.names import PRODUCTION
from evalrepo.runs.report import ReportedOutline, reported_outline
from evalrepo.settings.rates import PassRate
from evalrepo.web.api.conventions import (
    Asked,
    Env,
    Name,
    Page,
    Paged,
    Reply,
    ShownProblem,
    Yes,
    as_response,
    described_by,
    resource,
)
from evalrepo.web.api.launching import launch_plan
from evalrepo.web.api.stored import PagedReport, reported, running_job, stored_run
from evalrepo.web.jobs import Event, Job, event_stream, verdict_event
from evalrepo.web.workspace import Here, Workspace

router = resource("runs")
_WEEK = 7 * 24 * 3600
_EVENT = {"type": "object", "properties": {field: {"type": "string"} for field in ("event", "id", "data")}}


class RunScope(Asked):
    """All empty means every question that runs."""

    evaluations: tuple[Name, ...] = ()
    tags: tuple[Name, ...] = ()
    statuses: tuple[QuestionStatus, ...] = ()
    questions: tuple[Name, ...] = ()
    archived: bool = False
    layer: Literal["e2e", "retrieval", "generation", "action", "all"] = "e2e"


class RunRequest(Asked):
    """The options of `evalrepo run`."""

    scope: RunScope = RunScope()
    suite: Annotated[dict[str, Any], described_by(Suite)] | None = Field(
        None, description="Ask these questions, as a `submitted` run."
    )
    target: Name | None = None
    repeat: int | None = Field(None, ge=1, le=limits.REPEATS)
    concurrency: int | None = Field(None, ge=1, le=limits.CONCURRENCY)
    min_pass_rate: PassRate | None = None
    baseline: Name | None = Field(None, description="A stored run, or an environment for its baseline.")
    expect_commit: Name | None = None
    frozen: bool = False
    timeout: float | None = Field(None, gt=0, le=_WEEK, description="Seconds for the whole run.")
    budget: float | None = Field(None, gt=0, allow_inf_nan=False)
    yes: Yes = False

    def for_app(self, env: str) -> app.RunRequest:
        chosen = {name: value for name, value in self if name not in ("scope", "yes")}
        return app.RunRequest(env=env, **dict(self.scope), **chosen)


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
    plan = app.plan_run(workspace.fork(), body.for_app(env))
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
