"""Choose a run's scope, see what it would cost, and start it."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Response

from evalrepo import limits
from evalrepo.errors import EvalrepoError
from evalrepo.evaluations.case import ALL
from evalrepo.runs.cost import Estimate
from evalrepo.runs.plan import Options, Plan, estimate_of, plan_source, unanswered, unread
from evalrepo.runs.run import Scope
from evalrepo.runs.source import Source
from evalrepo.web.jobs import Job
from evalrepo.web.pages.context import RequestContext
from evalrepo.web.pages.evaluations import Words, summary

router = APIRouter(prefix="/run")

LAYERS = ("e2e", "retrieval", "generation", "action", ALL)


@dataclass
class _Choice:
    evaluation: Words = None
    status: Words = None
    tag: Words = None
    question: Words = None
    layer: str = "e2e"
    repeat: Annotated[str, Query(pattern=r"^[0-9]{0,9}$")] = ""

    def plan(self, source: Source) -> Plan:
        if self.layer not in LAYERS or not 1 <= int(self.repeat or 1) <= limits.REPEATS:
            raise EvalrepoError(f"choose one of the layers, and from 1 to {limits.REPEATS} repeats")
        lists = (self.evaluation, self.tag, self.status, self.question)
        evaluations, tags, statuses, questions = (tuple(filter(None, each or ())) for each in lists)
        scope = Scope(evaluations, tags, statuses, questions, layer=self.layer)
        return plan_source(source, Options(scope, repeat=int(self.repeat or 0) or None))


@dataclass(frozen=True)
class _Preview:
    questions: int
    attempts: int
    queries: int
    counts: bool  # as the environment's score
    estimate: Estimate | None


Choice = Annotated[_Choice, Depends()]


@router.get("")
def choose(ctx: RequestContext, choice: Choice) -> Response:
    def compute() -> _Preview:
        plan = choice.plan(ctx.source)
        state = plan.state
        whole = not state.header.is_partial
        return _Preview(
            len(state.cases), len(unanswered(state)), len(unread(state)), whole, estimate_of(plan)
        )

    workspace = ctx.workspace
    found: _Preview | EvalrepoError
    try:
        found = workspace.cached(("preview", workspace.state_of(ctx.source), repr(choice)), compute)
    except EvalrepoError as error:
        found = error
    files = [
        summary(ctx, file) for file in workspace.evaluations(ctx.source)[0] if not file.evaluation.archived
    ]
    tags = sorted({tag for file in files for tag in file["choices"]["tag"]})
    return ctx.show("launch.html", choice=choice, preview=found, files=files, tags=tags, layers=LAYERS)


@router.post("")
def start(ctx: RequestContext, choice: Choice, cost: Annotated[float, Form(ge=0)] = 0) -> Response:
    """`cost` is the estimate that the person saw. If it has risen since, the job asks again."""
    plan = choice.plan(ctx.workspace.fork().source(ctx.env))
    job = Job(f"Run in {ctx.env}", ctx.env, plan.state.header.id, cost)
    return ctx.start(job, lambda job: job.execute(plan))
