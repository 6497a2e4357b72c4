"""One question in one run, its override, and a new question made from its answer."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from evalrepo.app.forms import QuestionForm
from evalrepo.app.results import OverrideRequest, override
from evalrepo.authoring.from_answer import from_answer
from evalrepo.diagnosis.fixes import fixes_of
from evalrepo.grading.checks.retrieval import chunks_of
from evalrepo.grading.results import Verdict
from evalrepo.reports.run_blocks import result_card
from evalrepo.runs.cost import Estimate
from evalrepo.web.api.paying import Unconfirmed
from evalrepo.web.pages.context import RequestContext
from evalrepo.web.pages.highlight import answer_pieces, query_pieces

router = APIRouter(prefix="/runs/{run}")


@router.get("/result")
def result(ctx: RequestContext, run: str, name: str, grading: int | None = None) -> Response:
    workspace = ctx.workspace
    graded = workspace.run(run, grading)
    found = next(iter(workspace.results(graded, name)), None) or graded.result(name)
    attempt = found.deciding_attempt
    exchanges = attempt.exchanges if attempt else ()
    queried = next((each for each in reversed(exchanges) if each.response.sql), None)
    return ctx.show(
        "result.html",
        run=graded,
        result=found,
        card=result_card(found),
        answer_pieces=answer_pieces,
        queried=queried,
        queries=query_pieces(
            found.reference.result if found.reference else None, queried.response.sql if queried else None
        ),
        chunks=chunks_of(found.case, attempt) if attempt and exchanges else None,
        fixes=[
            fix for fix in fixes_of(workspace.store, graded.header.id) if found.case.name in fix.questions
        ],
    )


@router.post("/override")
def override_(
    ctx: RequestContext,
    run: str,
    name: str,
    verdict: Annotated[Verdict, Form()],
    reason: Annotated[str, Form()] = "",
    claim: Annotated[str | None, Form()] = None,
) -> Response:
    override(
        ctx.workspace, OverrideRequest(run=run, question=name, verdict=verdict, reason=reason, claim=claim)
    )
    return ctx.go(
        ctx.link("runs", run, "result", name=name, notice=ctx.notice(["The override is recorded."]))
    )


@router.post("/promote")
def promote(
    ctx: RequestContext,
    run: str,
    name: str,
    evaluation: Annotated[str, Form()],
    cost: Annotated[float, Form(ge=0)] = 0,
) -> Response:
    """Only a draft, in the editor: it is never saved unasked. `cost` is the estimate that the person saw."""
    graded, evaluation = ctx.workspace.run(run), evaluation.strip()

    def confirm(estimate: Estimate | None) -> None:
        if estimate and estimate.cost > cost:
            raise Unconfirmed(estimate)

    try:
        draft = from_answer(ctx.source, graded.header.id, graded.result(name), evaluation, confirm)
    except Unconfirmed as refusal:
        return ctx.show(
            "promotion_cost.html",
            run_id=graded.header.id,
            name=name,
            evaluation=evaluation,
            estimate=refusal.estimate,
        )
    form = QuestionForm.of(draft)
    return ctx.show(
        "question.html", evaluation=evaluation, form=form, file=None, editing=None, run=None, result=None
    )
