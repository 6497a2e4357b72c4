"""One question in one run, and its override."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from evalrepo.app.diagnose import list_fixes
from evalrepo.app.results import OverrideRequest, override
from evalrepo.grading.checks.retrieval import chunks_of
from evalrepo.grading.results import Verdict
from evalrepo.reports.run_blocks import result_card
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
        fixes=[fix for fix in list_fixes(workspace, graded.header.id) if found.case.name in fix.questions],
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
