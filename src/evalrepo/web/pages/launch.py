"""Choose a run's scope, see what it would cost, and start it."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Response

from evalrepo.app.caller import execute_plan
from evalrepo.app.run import Preview, RunRequest, plan_run, preview
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.case import ALL, LAYERS
from evalrepo.web.jobs import Job
from evalrepo.web.pages.context import RequestContext
from evalrepo.web.pages.evaluations import Words, summary

router = APIRouter(prefix="/run")


@dataclass
class _Choice:
    evaluation: Words = None
    status: Words = None
    tag: Words = None
    question: Words = None
    layer: str = "e2e"
    repeat: Annotated[str, Query(pattern=r"^[0-9]{0,9}$")] = ""

    def request(self, env: str) -> RunRequest:
        lists = (self.evaluation, self.tag, self.status, self.question)
        evaluations, tags, statuses, questions = (tuple(filter(None, each or ())) for each in lists)
        return RunRequest(
            evaluations=evaluations,
            tags=tags,
            statuses=statuses,
            questions=questions,
            layer=self.layer,
            repeat=int(self.repeat) if self.repeat else None,
            env=env,
        )


Choice = Annotated[_Choice, Depends()]


@router.get("")
def choose(ctx: RequestContext, choice: Choice) -> Response:
    workspace = ctx.workspace
    found: Preview | EvalrepoError
    try:
        key = ("preview", workspace.state_of(ctx.source), repr(choice))
        found = workspace.cached(key, lambda: preview(plan_run(workspace, choice.request(ctx.env))))
    except EvalrepoError as error:
        found = error
    files = [
        summary(ctx, file) for file in workspace.evaluations(ctx.source)[0] if not file.evaluation.archived
    ]
    tags = sorted({tag for file in files for tag in file["choices"]["tag"]})
    return ctx.show(
        "launch.html", choice=choice, preview=found, files=files, tags=tags, layers=(*LAYERS, ALL)
    )


@router.post("")
def start(ctx: RequestContext, choice: Choice, cost: Annotated[float, Form(ge=0)] = 0) -> Response:
    """`cost` is the estimate that the person saw. If it has risen since, the job asks again."""
    plan = plan_run(ctx.workspace.fork(), choice.request(ctx.env))
    job = Job(f"Run in {ctx.env}", ctx.env, plan.state.header.id, cost)
    return ctx.start(job, lambda job: execute_plan(job, plan))
