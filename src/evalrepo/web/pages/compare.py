"""Two runs side by side."""

from dataclasses import replace

from fastapi import APIRouter, Response

from evalrepo.app.results import compare_runs
from evalrepo.errors import EvalrepoError
from evalrepo.reports.comparison import flip_blocks, rate_blocks
from evalrepo.web.pages.context import Paged, RequestContext

router = APIRouter()

_OFFERED = 30


@router.get("/compare")
def compare(ctx: RequestContext, before: str = "", after: str = "", page: int = 1) -> Response:
    """By default the newest run of this environment, and the one before it."""
    workspace = ctx.workspace
    own = workspace.outlines(ctx.env)
    after = after or next((each.header.id for each in own), "")
    before = before or next((each.header.id for each in own if each.header.id < after), "")
    offered = {each.header.id: each for each in (*workspace.outlines()[:_OFFERED], *own[:_OFFERED])}
    context = {"before": before, "after": after, "comparison": None, "error": None}
    if not (before and after):
        return ctx.show("compare.html", offered=offered, **context)
    runs = workspace.run(before), workspace.run(after)
    offered |= {each.header.id: each for each in runs}
    try:
        key = ("comparison", *(each.grading.occasion.id for each in runs))
        comparison, code = workspace.cached(key, lambda: compare_runs(*runs))
    except EvalrepoError as error:
        return ctx.show("compare.html", offered=offered, **context | {"error": error})
    paged = Paged.of(comparison.flips, page, 25)
    return ctx.show(
        "compare.html",
        offered=offered,
        **context | {"comparison": comparison},
        code=code,
        paged=paged,
        flips=list(flip_blocks(replace(comparison, flips=tuple(paged.rows))))[1:],
        rates=list(rate_blocks(comparison)),
    )
